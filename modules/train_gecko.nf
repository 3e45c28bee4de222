process TRAIN_GECKO {
    tag "${meta.name}"
    label 'process_medium'
    label 'process_long'
    label 'process_gpu'

    input:
    tuple val(meta), path('job.json'), path('inputs/*')
    path 'features/concept/*'
    path 'features/deep/*'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('fitted'), emit: fitted

    script:
    """
    # One step frees gigabytes, which the next needs again.
    MALLOC_TRIM_THRESHOLD_=8000000000 \\
        train_gecko.py --job job.json --inputs inputs --features features --work ../.. --threads ${task.cpus} --out fitted
    """

    stub:
    """
    mkdir fitted
    """
}
