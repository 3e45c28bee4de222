process CHECK_INPUTS {
    label 'process_medium'

    input:
    tuple path(samplesheet, stageAs: 'samplesheet/*'), path(expression, stageAs: 'expression/*'), path(clinical, stageAs: 'clinical/*'), path(programmes, stageAs: 'programmes/*')
    path 'settings.json'
    path 'pyutils.zip'

    output:
    path 'plan.json', emit: plan
    path 'tables', emit: tables, optional: true

    script:
    // The shell finds the files, so that their names are never part of the script.
    def tables = [samplesheet: samplesheet, expression: expression, clinical: clinical, programmes: programmes]
    def given = tables.findAll { _name, table -> table }.collect { name, _table -> "--${name} ${name}/*" }
    """
    shopt -s dotglob
    check_inputs.py ${given.join(' ')} --settings settings.json --out .
    """
}
