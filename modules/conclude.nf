process CONCLUDE {
    label 'process_low'

    input:
    path 'parts/?/*'
    path 'cohort/*'
    path 'settings.json'
    path 'pyutils.zip'

    output:
    path '*.parquet', emit: tables
    path '*.tsv'

    script:
    """
    conclude_benchmark.py --parts parts --cohort cohort --settings settings.json --out .
    """
}
