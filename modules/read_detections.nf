process READ_DETECTIONS {
    tag "${meta.batch}"
    label 'process_low'

    input:
    tuple val(meta), path('batch.json'), path('staged/?/*'), path('status.parquet'), path('encoding.json')
    path 'pyutils.zip'

    output:
    tuple path('measurements.parquet'), path('problems.json'), emit: measurements

    script:
    """
    read_detections.py --batch batch.json --staged staged --status status.parquet --encoding encoding.json \\
        --problems problems.json --out measurements.parquet
    """

    stub:
    """
    touch measurements.parquet
    echo '[]' >problems.json
    """
}
