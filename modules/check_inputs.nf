process CHECK_INPUTS {
    label 'process_low'

    input:
    tuple path('staged/?/*'), path('settings.json')
    path 'pyutils.zip'

    output:
    path 'plan.json', emit: plan
    path 'tables', emit: tables, optional: true

    script:
    """
    check_inputs.py --staged staged --settings settings.json --out .
    """
}
