process NARROW_COHORT {
    tag "${meta.encoder}"
    label 'process_low'

    input:
    tuple val(meta), path('representation.parquet'), path('saved/*'), path('settings.json')
    path 'tables/*'
    path 'cohort/*'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('narrowed/*'), emit: cohort

    script:
    """
    narrow_cohort.py --settings settings.json --representation representation.parquet --tables tables --cohort cohort \\
        --saved saved --out narrowed
    """

    stub:
    """
    install -D /dev/null narrowed/patients.parquet
    """
}
