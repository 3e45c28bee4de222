process SAMPLE_BAGS {
    tag "${meta.batch}"
    label 'process_single'

    input:
    tuple val(meta), path('features/concept/*'), path('features/deep/*'), path('job.json')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('bags/concept/*'), emit: concept, optional: true
    path 'bags/deep/*', emit: deep, optional: true
    path 'summary.safetensors', emit: summary

    script:
    """
    sample_bags.py --features features --job job.json --out .
    """

    stub:
    """
    cp -RL features bags
    touch summary.safetensors
    """
}
