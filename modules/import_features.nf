process IMPORT_FEATURES {
    tag "${meta.batch}"
    label 'process_single'
    label 'store'

    input:
    tuple val(meta), path('batch.json'), path('staged/?/*')
    tuple path('folders.json'), path('mounted/?/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('found.json'), emit: features

    script:
    """
    import_features.py --batch batch.json --staged staged --folders folders.json --out found.json
    """

    stub:
    """
    write_stub.py features batch.json
    """
}
