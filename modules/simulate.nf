process SIMULATE {
    label 'process_medium'

    input:
    val patients
    val tiles
    path 'pyutils.zip'

    output:
    path 'results/simulated/samplesheet.csv', emit: samplesheet
    path 'results', emit: results

    script:
    """
    simulate_cohort.py --patients ${patients} --tiles ${tiles} --threads ${task.cpus} --folder results/simulated
    """

    stub:
    """
    simulate_cohort.py --patients ${patients} --tiles 1 --threads ${task.cpus} --folder results/simulated
    """
}
