process TILE {
    tag "${batch}, ${geometry}"
    label 'process_single'

    input:
    tuple val(batch), path('batch.json'), path('staged/?/*'), val(geometry), path('tiling.json')
    val digests
    path 'pyutils.zip'

    output:
    tuple val(batch), val(geometry), path('tiling'), emit: tiling
    tuple val(geometry), path('steps.parquet'), emit: steps

    script:
    """
    tile_slides.py --batch batch.json --staged staged --tiling tiling.json --digests ${digests} --threads ${task.cpus} --out tiling
    cp tiling/steps.parquet .
    """
}
