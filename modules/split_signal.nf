process SPLIT_SIGNAL {
    tag "${meta.encoder}"
    label 'process_low'

    input:
    tuple val(meta), path('looks.parquet'), path('mean.parquet'), path('benchmark/*'), path('saved/*'), path('scoring.json')
    path 'cohort/*'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('held_out.parquet'), emit: models
    tuple val(meta), path('results/tissues/*/carriers.parquet'), emit: carriers
    path 'results', emit: results

    script:
    """
    split_signal.py --looks looks.parquet --mean mean.parquet --benchmark benchmark --saved saved --cohort cohort \\
        --scoring scoring.json --models held_out.parquet --out results/tissues/${meta.encoder}/carriers.parquet
    """

    stub:
    """
    touch held_out.parquet
    install -D /dev/null results/tissues/${meta.encoder}/carriers.parquet
    """
}
