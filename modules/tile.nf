process TILE {
    tag "${meta.batch}, ${meta.geometry}"
    label 'process_single'

    input:
    tuple val(meta), path('batch.json'), path('staged/?/*'), path('tiling.json'), val(segmenter)
    val digests
    path 'pyutils.zip'

    output:
    tuple val(meta), path('tiling'), emit: tiling
    tuple val(meta), path('steps.parquet'), emit: steps
    tuple val(meta), path('measurements.parquet'), emit: measurements

    script:
    """
    tile_slides.py --batch batch.json --staged staged --tiling tiling.json ${segmenter ? "--segmenter ${segmenter}" : ''} \\
        --digests ${digests} --threads ${task.cpus} --out .
    """

    stub:
    """
    write_stub.py tile batch.json
    touch steps.parquet measurements.parquet
    """
}
