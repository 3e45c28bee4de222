process POOL_TISSUES {
    tag "${meta.encoder}"
    label 'process_low'

    input:
    tuple val(meta), path('types.safetensors'), path('mean.parquet'), path('typed/?/*'), val(pictured)
    path 'status.parquet'
    path 'pyutils.zip'

    output:
    tuple val(meta), path('results/tissues/*/gallery.parquet'), emit: gallery
    tuple val(meta), path('looks.parquet'), emit: looks
    tuple val(meta), path('mix.parquet'), emit: mix
    tuple val(meta), path('type_means.parquet'), emit: means
    path 'results/representations/*/mean.parquet', emit: alone, optional: true
    path 'results', emit: results

    script:
    """
    pool_tissues.py --model types.safetensors --typed typed --mean mean.parquet --status status.parquet \\
        --pictured ${pictured} --work . --out results
    """

    stub:
    """
    touch looks.parquet mix.parquet type_means.parquet
    install -D /dev/null results/tissues/${meta.encoder}/gallery.parquet
    """
}
