process CUT_TILES {
    tag "${meta.batch}, ${meta.folder}"
    label 'process_low'

    input:
    tuple val(meta), path('wanted.json'), path('tiles/*'), path('batch.json'), path('staged/?/*'), path('encoder.json'), path('weights/1/*')
    path 'status.parquet'
    path 'pyutils.zip'

    output:
    tuple val(meta), path("results/${meta.folder}"), emit: pictures
    tuple val(meta), path('results'), emit: results

    script:
    """
    HF_HUB_OFFLINE=1 cut_tiles.py --wanted wanted.json --batch batch.json --staged staged --tiles tiles --status status.parquet \\
        ${meta.rollout ? '--encoder encoder.json' : ''} --weights weights --out results/${meta.folder}
    """

    stub:
    """
    mkdir -p results/${meta.folder}
    """
}
