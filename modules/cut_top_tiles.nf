process CUT_TOP_TILES {
    tag "${batch}"
    label 'process_single'

    input:
    tuple val(batch), path('tiling'), path('batch.json'), path('staged/?/*'), path('findings/*')
    path 'pyutils.zip'

    output:
    path 'gecko/top_tiles/*', emit: strips, optional: true

    script:
    """
    cut_top_tiles.py --batch batch.json --staged staged --grids tiling/grids --findings findings --out gecko/top_tiles
    """
}
