process PLAN_GECKO {
    label 'process_single'

    input:
    tuple path('features/*'), path('settings.json')
    path 'vectors/*'
    path 'tables'
    path 'cohort/*'
    path 'status.parquet'
    path 'pyutils.zip'

    output:
    path 'plan', emit: plan

    script:
    """
    plan_gecko.py --tables tables --cohort cohort --status status.parquet --features features --vectors vectors \\
        --settings settings.json --out plan
    """
}
