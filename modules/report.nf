process REPORT {
    label 'process_low'

    input:
    path 'run.json'
    path 'tables/*'
    path 'tilings/?/*'
    path 'analyses/?/*'
    path 'pyutils.zip'

    output:
    path 'report.html', emit: page
    path 'slides/overlays', optional: true
    path 'gecko/attention', optional: true
    path 'pipeline_info/*'

    script:
    """
    MPLCONFIGDIR=.matplotlib write_report.py --run run.json --tables tables --tilings tilings --analyses analyses --out .
    """
}
