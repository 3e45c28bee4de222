process SCORE {
    tag "${name}, ${kind}"
    label 'process_medium'

    input:
    tuple val(kind), val(name), path('representations/?/*')
    path 'cohort/*'
    path 'settings.json'
    path 'pyutils.zip'

    output:
    path 'findings', emit: findings

    script:
    """
    score_features.py --kind ${kind} --name ${name} --representations representations --cohort cohort \\
        --settings settings.json --threads ${task.cpus} --out findings
    """
}
