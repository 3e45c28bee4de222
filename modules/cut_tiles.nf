process CUT_TILES {
    tag "${meta.batch}, ${meta.encoder}"
    label 'process_single'

    input:
    tuple val(meta), path('wanted.json'), path('batch.json'), path('staged/?/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('results/tissues/*/pictures', type: 'dir'), emit: pictures
    path 'results', emit: results

    script:
    """
    cut_tiles.py --wanted wanted.json --batch batch.json --staged staged --out results/tissues/${meta.encoder}
    """

    stub:
    """
    mkdir -p results/tissues/${meta.encoder}/pictures
    """
}
