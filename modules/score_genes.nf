process SCORE_GENES {
    tag "${meta.encoder}"
    label 'process_medium'

    input:
    tuple val(meta), path('representation.parquet')
    path 'tables'
    path 'cohort/*'
    path 'scoring.json'
    path 'pyutils.zip'

    output:
    path 'findings', emit: findings
    tuple val(meta), path('results/benchmark/gene_models/*'), emit: models
    path 'results', emit: results

    script:
    """
    score_genes.py --representation representation.parquet --tables tables --cohort cohort --scoring scoring.json \\
        --threads ${task.cpus} --models results/benchmark/gene_models/${meta.encoder}.parquet --out findings
    """

    stub:
    """
    mkdir findings
    install -D /dev/null results/benchmark/gene_models/${meta.encoder}.parquet
    """
}
