process SCORE_ABMIL {
    tag "${meta.encoder}"
    label 'process_medium'
    label 'process_long'
    label 'process_gpu'

    input:
    tuple val(meta), path('bags/*'), path('mean.parquet')
    path 'status.parquet'
    path 'cohort/*'
    path 'scoring.json'
    path 'pyutils.zip'

    output:
    path 'findings', emit: findings

    script:
    """
    score_abmil.py --bags bags --representation mean.parquet --status status.parquet --cohort cohort \\
        --scoring scoring.json --threads ${task.cpus} --out findings
    """

    stub:
    """
    mkdir findings
    """
}
