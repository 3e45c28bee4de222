process BUILD_ATLAS {
    tag "${encoder}"
    label 'process_medium'
    label 'process_high_memory'

    input:
    tuple val(encoder), path('representation.parquet'), path('saved/*')
    path 'tables'
    path 'cohort/*'
    path 'settings.json'
    path 'pyutils.zip'

    output:
    tuple val(encoder), path('atlas/*/*'), emit: atlas
    tuple val(encoder), path('central.json'), emit: central

    script:
    """
    MPLCONFIGDIR=.matplotlib build_atlas.py --representation representation.parquet --tables tables --cohort cohort \\
        --settings settings.json --saved saved --threads ${task.cpus} --central central.json --out atlas/${encoder}
    """
}
