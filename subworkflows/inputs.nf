include { SIMULATE } from '../modules/simulate'
include { CHECK_INPUTS } from '../modules/check_inputs'

// Nothing follows unless every table and every path is sound.
workflow INPUTS {
    take:
    options

    main:
    def benchmark = !Parameters.skippedAnalyses(options).benchmark
    def given = channel.empty()
    if (options.simulate_patients) {
        SIMULATE(options.simulate_patients, options.simulate_tiles, Bundle.of(workflow, 'simulate_cohort.py'))
        given = SIMULATE.out.cohort.map { folder ->
            ['samplesheet.csv', 'expression.csv', 'clinical.csv', 'programmes.gmt'].collect { name -> folder.resolve(name) }
        }
    }
    else {
        def programmes = options.programmes ?: "${workflow.projectDir}/assets/programmes_breast.gmt"
        def paths = [options.input, options.expression, options.clinical, programmes]
        given = channel.value(paths.collect { path -> path ? Locations.resolve(path, workflow.launchDir) : [] })
    }

    CHECK_INPUTS(
        given.map { sheet, expression, clinical, gmt -> [sheet, expression, clinical, benchmark ? gmt : []] },
        Staging.json(workflow.workDir, 'settings.json', options.subMap('encoders', 'expression_scale')),
        Bundle.of(workflow, 'check_inputs.py'),
    )
    tables = CHECK_INPUTS.out.tables
    plan = CHECK_INPUTS.out.plan
        .combine(given.map { files -> files[0] })
        .map { json, sheet -> Plan.read(json, sheet, options, workflow.launchDir) }
        .collect()
        .map { plans -> plans[0] }
    plan.subscribe { found -> found.warnings.each { warning -> log.warn(warning) } }

    emit:
    plan // value: see lib/Plan.groovy
    tables // value: the folder of checked tables
}
