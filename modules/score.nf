process SCORE {
    tag "${name}"
    label 'process_medium'

    input:
    tuple val(name), path('representation.parquet'), path('patients.parquet'), path('targets.parquet')
    tuple val(permutations), val(components), val(seed)
    path 'pyutils.zip'

    output:
    path 'scored', emit: scores

    script:
    """
    score_representation.py --representation representation.parquet --patients patients.parquet --targets targets.parquet \\
        --permutations ${permutations} ${components ? "--components ${components}" : ''} --seed ${seed} \\
        --threads ${task.cpus} --out scored
    """
}
