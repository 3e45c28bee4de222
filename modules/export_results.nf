process EXPORT_RESULTS {
    tag "${encoder}"
    label 'process_low'

    input:
    tuple val(encoder), path('representation.parquet'), path('features/*')
    path 'tables/*'
    path 'pyutils.zip'

    output:
    path 'anndata/*.h5ad'
    path 'qupath/*/*.geojson', optional: true

    script:
    """
    export_results.py --name ${encoder} --representation representation.parquet --features features --tables tables --out .
    """
}
