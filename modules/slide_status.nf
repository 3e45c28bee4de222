process SLIDE_STATUS {
    label 'process_single'

    input:
    path 'tables'
    path 'steps/?/*'
    path 'optional/?/*'
    val max_failed
    path 'pyutils.zip'

    output:
    tuple path('status.parquet'), path('steps.parquet'), path('problems.json'), emit: status
    path '*.tsv'

    script:
    """
    slide_status.py --slides tables/slides.parquet --steps steps --optional optional --max-failed ${max_failed} --out .
    """
}
