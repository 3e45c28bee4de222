process TILE_BUDGET {
    tag "${encoder}"
    label 'process_single'

    input:
    tuple val(encoder), path('features/*'), path('status.parquet')
    val budgets
    path 'cohort/*'
    path 'settings.json'
    path 'pyutils.zip'

    output:
    path 'findings', emit: findings

    script:
    """
    study_tile_budget.py --name ${encoder} --features features --status status.parquet --cohort cohort \\
        --settings settings.json --out findings ${budgets.join(' ')}
    """
}
