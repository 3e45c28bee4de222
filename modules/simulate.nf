process SIMULATE {
    label 'process_medium'

    input:
    val patients
    val tiles
    path 'pyutils.zip'

    output:
    path 'simulated', emit: cohort

    script:
    """
    simulate_cohort.py --patients ${patients} --tiles ${tiles} --threads ${task.cpus} --out simulated
    """
}
