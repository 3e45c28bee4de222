process POOL {
    tag "${meta.encoder}, ${meta.pooling}"
    label 'process_single'
    // By content: the mean then stays cached when REDUCE runs again for another method.
    cache 'deep'

    input:
    tuple val(meta), path('reduced/?/*'), path('status.parquet'), path('training/*'), path('job.json')
    path 'pyutils.zip'

    output:
    tuple val(meta), path("results/representations/${meta.encoder}/${meta.pooling}.parquet"), path('messages.json'), emit: representation
    path 'results', emit: results

    script:
    """
    pool_features.py --reduced reduced --batches ${meta.batches} --status status.parquet --job job.json \\
        --training training --messages messages.json --out results/representations/${meta.encoder}/${meta.pooling}.parquet
    """

    stub:
    """
    echo '{}' >messages.json
    install -D /dev/null results/representations/${meta.encoder}/${meta.pooling}.parquet
    """
}
