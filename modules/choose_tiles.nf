process CHOOSE_TILES {
    tag "${meta.encoder}"
    label 'process_single'

    input:
    tuple val(meta), path('gallery.parquet'), path('extremes/?/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('tiles.json'), emit: wanted
    tuple val(meta), path('results/tissues/*/target_tiles.parquet'), emit: tiles
    path 'results', emit: results

    script:
    """
    choose_tiles.py --gallery gallery.parquet --extremes extremes \\
        --wanted tiles.json --out results/tissues/${meta.encoder}/target_tiles.parquet
    """

    stub:
    """
    echo '[{"patient_id": "SIM-0001", "slide_id": "SIM-0001-1"}]' >tiles.json
    install -D /dev/null results/tissues/${meta.encoder}/target_tiles.parquet
    """
}
