process CONCLUDE_GECKO {
    label 'process_medium'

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
