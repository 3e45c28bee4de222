process APPLY_MODELS {
    label 'process_medium'

    input:
    tuple path('saved/*'), path('gene_models/?/*')
    path 'representations/?/*'
    path 'tables'
    path 'cohort/*'
    path 'scoring.json'
    path 'pyutils.zip'

    output:
    path 'results/benchmark/scores.parquet', emit: scores
    path 'verdicts.txt', emit: verdicts
    path 'results', emit: results

    script:
    """
    apply_models.py --saved saved --gene_models gene_models --representations representations \\
        --tables tables --cohort cohort --scoring scoring.json --threads ${task.cpus} --out results/benchmark >verdicts.txt
    """

    stub:
    """
    mkdir -p results/benchmark
    touch verdicts.txt results/benchmark/{scores,verdicts}.parquet
    """
}
