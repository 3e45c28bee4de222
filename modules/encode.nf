process ENCODE {
    tag "${meta.batch}, ${meta.geometry}"
    label 'process_high'
    label 'process_long'
    label 'process_gpu'
    label 'store'

    input:
    tuple val(meta), path('tiling'), path('wanted.json'), path('batch.json'), path('staged/?/*'), path('encoders.json'), path('weights/?/*')
    tuple path('folders.json'), path('mounted/?/*')
    path 'pyutils.zip'

    output:
    tuple val(meta), path('found.json'), emit: features
    tuple val(meta), path('summary.txt'), emit: summary

    script:
    """
    HF_HUB_OFFLINE=1 encode_slides.py --batch batch.json --staged staged --grids tiling/grids --wanted wanted.json \\
        --folders folders.json --encoders encoders.json --weights weights --threads ${task.cpus} \\
        --name "Encoding ${meta.batch}, ${meta.geometry}" --out found.json >summary.txt
    """

    stub:
    """
    write_stub.py features batch.json
    touch summary.txt
    """
}
