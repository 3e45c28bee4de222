process IMPORT_FEATURES {
    tag "${batch}"
    label 'process_single'

    input:
    tuple val(batch), path('batch.json'), path('staged/?/*')
    path 'pyutils.zip'

    output:
    path 'features/*/*.parquet', emit: features, optional: true
    path 'steps.parquet', emit: steps

    script:
    """
    import_features.py --batch batch.json --staged staged --out .
    """
}
