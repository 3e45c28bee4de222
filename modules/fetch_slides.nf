process FETCH_SLIDES {
    tag "${meta.batch}"
    label 'process_high'
    label 'process_long'
    label 'store'
    label 'fetches'
    // After `fetches`, whose settings it adds to.
    label 'process_gpu'
    // Each has its share of --fetch_gb. The default is that of pyutils/fetching/settings.py.
    maxForks params.fetch_tasks.toString().isInteger() ? params.fetch_tasks.toString().toInteger() : 2

    input:
    tuple val(meta), path('batch.json'), path('staged/?/*'), path('job.json'), path('encoders.json'), path('weights/?/*')
    tuple path('folders.json'), path('mounted/?/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('out'), emit: folder

    script:
    """
    HF_HUB_OFFLINE=1 fetch_slides.py --name '${meta.batch}' --batch batch.json --staged staged --job job.json \\
        --folders folders.json --encoders encoders.json --weights weights --threads ${task.cpus} --out out
    """

    stub:
    """
    write_stub.py fetched batch.json
    """
}
