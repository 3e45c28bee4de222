process APPLY_MODELS {
    label 'process_low'

    input:
    tuple path('saved/*'), path('gene_models/*')
    path 'representations/?/*'
    path 'tables'
    path 'cohort/*'
    path 'scoring.json'
    path 'pyutils.zip'

    output:
    path 'results/benchmark/applied_scores.parquet', emit: scores
    path 'results', emit: results

    script:
    """
    apply_models.py --saved saved --gene-models gene_models --representations representations \\
        --tables tables --cohort cohort --scoring scoring.json --out results/benchmark
    """

    stub:
    """
    install -D /dev/null results/benchmark/applied_scores.parquet
    """
}
