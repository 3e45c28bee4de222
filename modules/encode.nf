process ENCODE {
    tag "${batch}, ${geometry}"
    label 'process_high'
    label 'process_long'
    label 'process_gpu'

    input:
    tuple val(batch), val(geometry), path('tiling'), path('batch.json'), path('staged/?/*'), path('encoders.json'), path('weights/?/*')
    tuple val(precision), val(apply_icc), val(max_dropped)
    path 'pyutils.zip'

    output:
    path 'features/*/*.parquet', emit: features, optional: true
    path 'steps.json', emit: steps
    tuple val(batch), val(geometry), path('summary.txt'), emit: summary

    script:
    """
    HF_HUB_OFFLINE=1 encode_slides.py --batch batch.json --staged staged --grids tiling/grids \\
        --encoders encoders.json --weights weights --precision ${precision} --apply-icc ${apply_icc} \\
        --max-dropped ${max_dropped} --threads ${task.cpus} --out . >summary.txt
    """
}
