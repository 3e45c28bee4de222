process CONCLUDE_GECKO {
    label 'process_low'

    input:
    path 'plan'
    path 'parts/?/*'
    path 'pyutils.zip'

    output:
    path 'gecko/*', emit: tables

    script:
    """
    conclude_gecko.py --plan plan/findings --parts parts --out gecko
    """
}
