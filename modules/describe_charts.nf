process DESCRIBE_CHARTS {
    tag "${encoder}"
    label 'process_single'

    input:
    tuple val(encoder), path('charts'), path('findings/*')
    path 'pyutils.zip'

    output:
    path 'atlas/*/concepts.parquet', emit: concepts
    path 'atlas/*/concepts.tsv'

    script:
    """
    describe_charts.py --atlas charts --findings findings --out atlas/${encoder}/concepts.parquet
    """
}
