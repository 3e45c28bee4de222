process FETCH_WEIGHTS {
    tag "${name}"
    label 'process_single'
    label 'needs_network'
    storeDir { store }

    input:
    tuple val(name), path('.encoder.json')
    val store
    path 'pyutils.zip'

    output:
    tuple val(name), path("${name}"), emit: weights

    script:
    """
    HF_HUB_DISABLE_PROGRESS_BARS=1 fetch_weights.py --encoder .encoder.json --out ${name}
    """
}
