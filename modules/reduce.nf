process REDUCE {
    tag "${meta.batch}, ${meta.encoder}"
    label 'process_single'

    input:
    tuple val(meta), path('features/*'), path('job.json')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('reduced/*'), emit: rows
    path 'results', emit: results, optional: true

    script:
    """
    reduce_features.py --features features --job job.json ${meta.exported ? "--export results/export/${meta.encoder}" : ''} --out reduced
    """

    stub:
    """
    mkdir reduced
    touch ${meta.methods.collect { method -> "reduced/${method}.parquet" }.join(' ')}
    """
}
