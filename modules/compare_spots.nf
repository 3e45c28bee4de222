process COMPARE_SPOTS {
    tag "${meta.batch}, ${meta.encoder}"
    label 'process_low'

    input:
    tuple val(meta), path('features/*'), path('spots.json'), path('spots/?/*'), path('batch.json'), path('staged/?/*'), path('mean.parquet'), path('saved/*'), path('gene_map/?/*'), path('settings.json')
    path 'status.parquet'
    path 'cohort/*'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('findings'), emit: findings
    path 'warnings.txt', emit: warnings

    script:
    """
    compare_spots.py --features features --listed spots.json --spots spots --batch batch.json --staged staged --representation mean.parquet \\
        --saved saved --gene_map gene_map --status status.parquet --cohort cohort --settings settings.json --out findings >warnings.txt
    """

    stub:
    """
    mkdir findings
    touch warnings.txt
    """
}
