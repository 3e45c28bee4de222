process MAP_TILES {
    tag "${meta.batch}, ${meta.encoder}"
    label 'process_single'

    input:
    tuple val(meta), path('features/*'), path('tables/*'), path('settings.json')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('extremes.parquet'), emit: extremes, optional: true
    path 'results', emit: results, optional: true

    script:
    """
    map_tiles.py --encoder ${meta.encoder} --features features --tables tables --options settings.json \\
        --extremes extremes.parquet --out results
    """

    stub:
    """
    install -D /dev/null results/qupath/${meta.encoder}/stub.geojson
    """
}
