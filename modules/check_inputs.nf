process CHECK_INPUTS {
    label 'process_low'
    // By content, so that a table is read again even if a change kept its size and time.
    cache 'deep'

    input:
    tuple path('staged/?/*'), path('listed/?/*'), path('job.json')
    path 'pyutils.zip'

    output:
    path 'checked.json', emit: checked
    path 'tables', emit: tables, optional: true

    script:
    """
    check_inputs.py --staged staged --listed listed --job job.json --out .
    """

    stub:
    // Planning is the same in a stub run.
    """
    check_inputs.py --staged staged --listed listed --job job.json --out .
    """
}
