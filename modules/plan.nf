// Planning is the same in a stub run.
process PLAN {
    label 'process_single'
    label 'store'

    input:
    tuple path('chosen.json'), path('checked.json'), path('survey.json'), path('training/?/*'), path(resolved, stageAs: 'resolved/*')
    tuple path('folders.json'), path('mounted/?/*')
    path 'pyutils.zip'

    output:
    path 'plan.json', emit: plan

    script:
    """
    plan_run.py --chosen chosen.json --checked checked.json --survey survey.json ${resolved ? '--resolved resolved/*' : ''} \\
        --training training --folders folders.json --out plan.json
    """

    stub:
    """
    plan_run.py --chosen chosen.json --checked checked.json --survey survey.json ${resolved ? '--resolved resolved/*' : ''} \\
        --training training --folders folders.json --out plan.json
    """
}
