process BUILD_COHORT {
    label 'process_medium'

    input:
    path 'tables'
    tuple path('slides/status.parquet'), path('slides/steps.parquet')
    val folds
    val seed
    path 'pyutils.zip'

    output:
    path 'patients.parquet', emit: patients
    path 'targets.parquet', emit: targets, optional: true
    path '{exclusions,programmes}.parquet', emit: records
    path '*.tsv'

    script:
    """
    build_cohort.py --inputs tables --status slides/status.parquet --steps slides/steps.parquet \\
        --folds ${folds} --seed ${seed} --out .
    """
}
