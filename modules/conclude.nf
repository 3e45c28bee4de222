process CONCLUDE {
    label 'process_low'

    input:
    val with_tables
    path 'parts/?/*'
    path 'cohort/*'
    path 'scoring.json'
    path 'pyutils.zip'

    output:
    path 'verdicts.txt', emit: verdicts
    path 'results/benchmark/models.parquet', emit: models, optional: true
    path 'results', emit: results, optional: true

    script:
    """
    conclude_benchmark.py --parts parts --cohort cohort --scoring scoring.json --with_tables ${with_tables} --out results/benchmark >verdicts.txt
    """

    stub:
    """
    touch verdicts.txt
    mkdir -p results/benchmark
    touch results/benchmark/{models,scores,verdicts}.parquet
    """
}
