process FETCH_WEIGHTS {
    tag "${meta.encoder}"
    label 'process_single'
    label 'needs_network'
    storeDir { store }

    input:
    tuple val(meta), path('.encoder.json')
    val store
    path 'pyutils.zip'

    output:
    tuple val(meta), path("${meta.encoder}"), emit: weights

    script:
    """
    HF_HUB_DISABLE_PROGRESS_BARS=1 fetch_weights.py --encoder .encoder.json --folder ${meta.encoder}
    """

    stub:
    """
    install -D /dev/null ${meta.encoder}/model.safetensors
    """
}
