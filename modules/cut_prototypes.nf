process CUT_PROTOTYPES {
    tag "${encoder}"
    label 'process_medium'

    input:
    tuple val(encoder), path('central.json'), path('features/*'), path('batch.json'), path('staged/?/*'), path('encoder.json'), path('weights/1/*')
    path 'status.parquet'
    path 'pyutils.zip'

    output:
    path "atlas/${encoder}/prototypes", emit: prototypes

    script:
    """
    HF_HUB_OFFLINE=1 cut_prototypes.py --central central.json --features features --status status.parquet \\
        --batch batch.json --staged staged --encoder encoder.json --weights weights --threads ${task.cpus} \\
        --out atlas/${encoder}/prototypes
    """
}
