process BUILD_ATLAS {
    tag "${meta.encoder}"
    label 'process_medium'
    label 'process_high_memory'
    // By content, so that a new target leaves it cached.
    cache 'deep'

    input:
    tuple val(meta), path('representation.parquet'), path('saved/*'), path('settings.json'), path('cohort/*')
    path 'tables/*'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('results/atlas/*/charts.parquet'), emit: charts
    tuple val(meta), path('central.json'), emit: central
    path 'results', emit: results

    script:
    """
    MPLCONFIGDIR=.matplotlib build_atlas.py --settings settings.json --representation representation.parquet --tables tables \\
        --cohort cohort --saved saved --threads ${task.cpus} --central central.json --out results/atlas/${meta.encoder}
    """

    stub:
    """
    write_stub.py central tables/slides.parquet
    install -D /dev/null results/atlas/${meta.encoder}/charts.parquet
    """
}
