process BUILD_COHORT {
    label 'process_low'

    input:
    path 'tables'
    tuple path('slides/status.parquet'), path('slides/steps.parquet')
    path 'measurements/?/*'
    tuple val(benchmark), val(folds), val(seed)
    path 'pyutils.zip'

    output:
    path '*.parquet', emit: cohort
    path '*.tsv'

    script:
    """
    build_cohort.py --tables tables --slides slides --measurements measurements \\
        --benchmark ${benchmark} --folds ${folds} --seed ${seed} --out .
    """
}
