process POOL {
    tag "${encoder}, ${pooling}"
    label 'process_single'

    input:
    tuple val(encoder), path('.in/features/*'), path('.in/status.parquet'), val(pooling), val(seed)
    path 'pyutils.zip'

    output:
    tuple val(encoder), val(pooling), path("${encoder}/${pooling}.parquet"), emit: representation

    script:
    """
    pool_features.py --features .in/features --status .in/status.parquet --name ${encoder} \\
        --pooling ${pooling} --seed ${seed} --out ${encoder}/${pooling}.parquet
    """
}
