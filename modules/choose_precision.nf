// It has the labels of ENCODE, so that it sees the same kind of machine.
process CHOOSE_PRECISION {
    label 'process_high'
    label 'process_gpu'

    input:
    tuple val(meta), path('encoders.json'), path('weights/?/*')
    path 'pyutils.zip'

    output:
    path 'trials.json', emit: trials

    script:
    """
    HF_HUB_OFFLINE=1 choose_precision.py --encoders encoders.json --weights weights --precision ${meta.precision} \\
        --threads ${task.cpus} --out trials.json
    """

    stub:
    """
    echo '{}' >trials.json
    """
}
