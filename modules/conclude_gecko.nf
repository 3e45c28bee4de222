process CONCLUDE_GECKO {
    label 'process_low'

    input:
    path 'plan'
    path 'fitted/?/*'
    path 'embedded/?/*'
    path 'others/?/*'
    path 'pyutils.zip'

    output:
    path 'results/gecko/metrics.parquet', emit: metrics
    path 'results/gecko/checkpoints', emit: checkpoints, optional: true
    path 'results/representations/*/gecko.parquet', emit: representations, optional: true
    path 'strips.json', emit: wanted
    path 'results', emit: results

    script:
    """
    conclude_gecko.py --plan plan --fitted fitted --embedded embedded --others others --wanted strips.json --out results
    """

    stub:
    """
    echo '[{"patient_id": "SIM-0001", "slide_id": "SIM-0001-1"}]' >strips.json
    mkdir -p results/gecko
    touch results/gecko/{metrics,top_tiles,leads}.parquet
    """
}
