process COMBINE_SCORES {
    label 'process_single'

    input:
    path 'parts/?/*'
    path 'pyutils.zip'

    output:
    path '*.parquet', emit: tables
    path '*.tsv'

    script:
    """
    combine_scores.py --parts parts --out .
    """
}
