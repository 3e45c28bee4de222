process TYPE_TILES {
    tag "${meta.batch}, ${meta.encoder}"
    label 'process_single'

    input:
    tuple val(meta), path('features/*'), path('types.safetensors')
    path 'status.parquet'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('typed.parquet'), emit: typed

    script:
    """
    type_tiles.py --model types.safetensors --features features --status status.parquet --out typed.parquet
    """

    stub:
    """
    touch typed.parquet
    """
}
