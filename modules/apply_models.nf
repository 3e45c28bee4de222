process APPLY_MODELS {
    label 'process_single'

    input:
    path 'saved/*'
    path 'representations/?/*'
    path 'cohort/*'
    path 'settings.json'
    path 'pyutils.zip'

    output:
    path '*.parquet', emit: tables
    path '*.tsv'

    script:
    """
    apply_models.py --saved saved --representations representations --cohort cohort --settings settings.json --out .
    """
}
