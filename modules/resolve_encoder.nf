process RESOLVE_ENCODER {
    tag "${name}"
    label 'process_single'

    input:
    tuple val(name), path('encoder.json'), path(weights, stageAs: 'weights/*'), val(fingerprint)
    val tile_mpp
    path 'pyutils.zip'

    output:
    tuple val(name), path('resolved.json'), emit: encoder

    script:
    """
    shopt -s dotglob
    resolve_encoder.py --encoder encoder.json --weights weights/* ${tile_mpp ? "--tile-mpp ${tile_mpp}" : ''} --out resolved.json
    """
}
