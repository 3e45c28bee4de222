process EMBED_SLIDES {
    tag "${meta.batch}"
    label 'process_medium'
    label 'process_gpu'

    input:
    tuple val(meta), path('features/concept/*'), path('features/deep/*')
    path 'fitted/?/*'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('embedded'), emit: embedded

    script:
    """
    embed_slides.py --features features --fitted fitted --threads ${task.cpus} --out embedded
    """

    stub:
    """
    install -D /dev/null embedded/findings/attention.parquet
    """
}
