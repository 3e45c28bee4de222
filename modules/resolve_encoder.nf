process RESOLVE_ENCODER {
    tag "${meta.encoder}"
    label 'process_single'

    input:
    tuple val(meta), path('encoder.json'), path(weights, stageAs: 'weights/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('resolved.json'), emit: encoder

    script:
    """
    shopt -s dotglob
    resolve_encoder.py --encoder encoder.json --weights weights/* ${meta.tile_mpp ? "--tile_mpp ${meta.tile_mpp}" : ''} --out resolved.json
    """

    stub:
    """
    write_stub.py encoder encoder.json
    """
}
