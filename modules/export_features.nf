process EXPORT_FEATURES {
    tag "${encoder}"
    label 'process_single'

    input:
    tuple val(encoder), path('features/*')
    path 'pyutils.zip'

    output:
    path 'export/*/*.h5', emit: h5

    script:
    """
    export_features.py --features features --out export/${encoder}
    """
}
