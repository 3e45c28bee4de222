process FIT_TISSUES {
    tag "${meta.encoder}"
    label 'process_low'
    // By content: the types then stay cached when REDUCE runs again for another method.
    cache 'deep'

    input:
    tuple val(meta), path('job.json'), path('mean.parquet'), path('sampled/?/*'), path('examples/?/*')
    path 'status.parquet'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('types.safetensors'), emit: types, optional: true

    script:
    """
    fit_tissues.py --job job.json --sampled sampled --shown examples --mean mean.parquet --status status.parquet \\
        --out types.safetensors
    """

    stub:
    """
    touch types.safetensors
    """
}
