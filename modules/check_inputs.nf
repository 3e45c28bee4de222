process CHECK_INPUTS {
    label 'process_low'
    // By content, so that a table is read again even if a change kept its size and time.
    cache 'deep'

    input:
    tuple path('staged/?/*'), path('listed/expression/?/*'), path('listed/mutations/?/*'), path('listed/tissue_types/?/*'), path('listed/concepts/?/*'), path('listed/predictions/?/*'), path('listed/panels/?/*'), path('job.json')
    path 'pyutils.zip'

    output:
    path 'findings.json', emit: findings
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
