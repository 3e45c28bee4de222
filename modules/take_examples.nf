process TAKE_EXAMPLES {
    tag "${meta.batch}, ${meta.encoder}"
    label 'process_single'

    input:
    tuple val(meta), path('features/*'), path('named.json')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('examples.parquet'), emit: examples

    script:
    """
    take_examples.py --named named.json --encoder ${meta.encoder} --features features --out examples.parquet
    """

    stub:
    """
    touch examples.parquet
    """
}
