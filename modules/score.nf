process SCORE {
    tag "${meta.name}, ${meta.kind}"
    label 'process_medium'

    input:
    tuple val(meta), path('contest.json'), path('representations/?/*')
    path 'cohort/*'
    path 'scoring.json'
    path 'memo.json'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('findings'), path('summary.txt'), emit: findings

    script:
    """
    score_features.py --contest contest.json --representations representations --cohort cohort --scoring scoring.json \\
        --memo memo.json --threads ${task.cpus} --out findings >summary.txt
    """

    stub:
    """
    mkdir findings
    touch summary.txt
    """
}
