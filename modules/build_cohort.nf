process BUILD_COHORT {
    label 'process_low'

    input:
    path 'job.json'
    path 'tables'
    tuple path('slides/status.parquet'), path('slides/steps.parquet')
    path 'measurements/?/*'
    path 'means/?/*'
    path 'pyutils.zip'

    output:
    path 'results/cohort/*.parquet', emit: cohort
    path 'results', emit: results

    script:
    """
    build_cohort.py --tables tables --slides slides --measurements measurements \\
        --means means --job job.json --out results/cohort
    """

    stub:
    """
    install -D /dev/null results/cohort/patients.parquet
    install -D /dev/null results/cohort/targets.parquet
    """
}
