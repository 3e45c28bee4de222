process EMBED_EXAMPLES {
    tag "${meta.encoder}"
    label 'process_medium'

    input:
    tuple val(meta), path('rows.json'), path('images/?/*'), path('encoder.json'), path('weights/1/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('examples.parquet'), emit: examples

    script:
    """
    HF_HUB_OFFLINE=1 embed_examples.py --rows rows.json --images images --encoder encoder.json \\
        --weights weights --threads ${task.cpus} --out examples.parquet
    """

    stub:
    """
    touch examples.parquet
    """
}
