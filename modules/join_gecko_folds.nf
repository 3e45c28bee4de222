process JOIN_GECKO_FOLDS {
    label 'process_single'

    input:
    path '.in/?/*'
    path 'pyutils.zip'

    output:
    path '*/gecko.parquet', emit: representations

    script:
    """
    join_gecko_folds.py --folds .in --out .
    """
}
