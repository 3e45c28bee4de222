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
    # The allocator keeps what one step frees, or the system would have to supply gigabytes afresh for the next.
    MALLOC_TRIM_THRESHOLD_=8000000000 MALLOC_MMAP_THRESHOLD_=33554432 \\
        train_gecko.py --job job.json --inputs inputs --features features --work ../.. --threads ${task.cpus} --out fitted
    """

    stub:
    """
    mkdir fitted
    """
}
