process POOL {
    tag "${encoder}"
    label 'process_single'

    input:
    tuple val(encoder), path('in/features/*'), path('in/status.parquet')
    path 'pyutils.zip'

    output:
    tuple val(encoder), path("${encoder}/mean.parquet"), emit: representation

    script:
    """
    pool_features.py --features in/features --status in/status.parquet --name ${encoder} --out ${encoder}/mean.parquet
    """
}
