process SLIDE_STATUS {
    label 'process_single'

    input:
    tuple val(meta), path('job.json')
    path 'tables'
    path 'steps/?/*'
    path 'optional/?/*'
    path 'pyutils.zip'

    output:
    tuple path("results/${meta.folder}/status.parquet"), path("results/${meta.folder}/steps.parquet"), path('problems.json'), path('results'), emit: status

    script:
    """
    slide_status.py --slides tables/slides.parquet --steps steps --optional optional --job job.json \\
        --problems problems.json --out results
    """

    stub:
    """
    mkdir -p results/${meta.folder}
    touch results/${meta.folder}/{status,steps}.parquet
    echo '[]' >problems.json
    """
}
