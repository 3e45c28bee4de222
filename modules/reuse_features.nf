process REUSE_FEATURES {
    tag "${batch}, ${geometry}"
    label 'process_single'

    input:
    tuple val(batch), val(geometry), path('tiling'), path('offers.json'), path('staged/?/*')
    path 'pyutils.zip'

    output:
    path 'features/*/*.parquet', optional: true
    path 'steps.json', emit: steps

    script:
    """
    reuse_features.py --offers offers.json --staged staged --grids tiling/grids --out .
    """
}
