process REPORT {
    label 'process_low'

    input:
    path 'run.json'
    path 'tables/*'
    path 'tilings/?/*'
    path 'measurements/?/*'
    path 'analyses/?/*'
    path 'pyutils.zip'

    output:
    path 'report.html', emit: page
    path 'methods.txt'
    path 'figures', optional: true
    path 'slides/quality.*'
    path 'slides/overlays', optional: true
    path 'gecko/attention', optional: true
    path 'pipeline_info/*'

    script:
    """
    MPLCONFIGDIR=.matplotlib write_report.py --run run.json --tables tables --tilings tilings \\
        --measurements measurements --analyses analyses --out .
    """
}
