// It has the label of ENCODE, so that it sees the same kind of machine.
process CHOOSE_PRECISION {
    label 'process_single'
    label 'process_gpu'

    input:
    tuple val(meta), path('encoders.json')
    path 'pyutils.zip'

    output:
    path 'precisions.json', emit: precisions

    script:
    """
    choose_precision.py --encoders encoders.json --precision ${meta.precision} --out precisions.json
    """

    stub:
    """
    echo '{}' >precisions.json
    """
}
