process RECALL_SLIDES {
    tag "${meta.batch}"
    label 'process_single'
    label 'store'
    label 'fetches'

    input:
    tuple val(meta), path('batch.json'), path('staged/?/*'), path('job.json'), path('pace.json')
    tuple path('folders.json'), path('mounted/?/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('out'), emit: folder

    script:
    """
    recall_slides.py --name '${meta.batch}' --batch batch.json --staged staged --job job.json --folders folders.json \\
        --pace pace.json --out out
    """

    stub:
    """
    write_stub.py fetched batch.json
    """
}
