process REPORT {
    label 'process_low'

    input:
    path 'run.json'
    path 'tables/*'
    path 'tilings/?/*'
    path 'measurements/?/*'
    tuple path('names.json'), path('analyses/?/*')
    path 'memo.json'
    path 'pyutils.zip'

    output:
    path 'results/report.html', emit: page
    path 'results', emit: results

    script:
    """
    MPLCONFIGDIR=.matplotlib write_report.py --run run.json --tables tables --tilings tilings \\
        --measurements measurements --named names.json --memo memo.json --out results
    """

    stub:
    """
    install -D /dev/null results/report.html
    """
}
