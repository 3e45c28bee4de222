process EMBED_CONCEPTS {
    label 'process_medium'

    input:
    tuple path('concepts.json'), path('images/?/*'), path('encoder.json'), path('weights/1/*')
    path 'pyutils.zip'

    output:
    path 'vectors.safetensors', emit: vectors

    script:
    """
    HF_HUB_OFFLINE=1 embed_concepts.py --rows concepts.json --images images --encoder encoder.json \\
        --weights weights --threads ${task.cpus} --out vectors.safetensors
    """

    stub:
    """
    touch vectors.safetensors
    """
}
