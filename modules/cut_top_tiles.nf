process CUT_TOP_TILES {
    tag "${meta.batch}"
    label 'process_single'

    input:
    tuple val(meta), path('tiling'), path('batch.json'), path('staged/?/*'), path('findings/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('results/gecko/top_tiles/*'), emit: strips, optional: true
    path 'results', emit: results, optional: true

    script:
    """
    cut_top_tiles.py --batch batch.json --staged staged --grids tiling/grids --findings findings --out results/gecko/top_tiles
    """

    stub:
    """
    install -D /dev/null results/gecko/top_tiles/stub.jpg
    """
}
