process TILE_BUDGET {
    tag "${meta.encoder}"
    label 'process_single'

    input:
    tuple val(meta), path('budgets.json'), path('reduced/?/*')
    path 'status.parquet'
    path 'cohort/*'
    path 'scoring.json'
    path 'pyutils.zip'

    output:
    path 'findings', emit: findings

    script:
    """
    study_tile_budget.py --name ${meta.encoder} --budgets budgets.json --reduced reduced --status status.parquet --cohort cohort \\
        --scoring scoring.json --out findings
    """

    stub:
    """
    mkdir findings
    """
}
