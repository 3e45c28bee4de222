process LOOK_UP {
    tag "${meta.batch}, ${meta.geometry}"
    label 'process_single'
    label 'store'

    input:
    tuple val(meta), path('tiling'), path('batch.json'), path('wanted.json'), path('pace.json')
    tuple path('folders.json'), path('mounted/?/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('found.json'), emit: features

    script:
    """
    look_up_features.py --grids tiling/grids --wanted wanted.json --folders folders.json --pace pace.json --out found.json
    """

    stub:
    """
    write_stub.py lacking batch.json
    """
}
