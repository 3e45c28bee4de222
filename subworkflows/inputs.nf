include { SIMULATE } from '../modules/simulate'
include { FETCH_GENE_SETS } from '../modules/fetch_gene_sets'
include { CHECK_INPUTS } from '../modules/check_inputs'

// Nothing follows unless every table and every path is sound.
workflow INPUTS {
    take:
    options

    main:
    def simulated = channel.value([])
    if (options.simulate_patients) {
        SIMULATE(options.simulate_patients, options.simulate_tiles, Bundle.of(workflow, 'simulate_cohort.py'))
        simulated = SIMULATE.out.cohort
    }
    def given = simulated.map { folder -> Plan.tables(workflow, options, folder ?: null) }
    if (options.atlas && options.gene_set_collection) {
        FETCH_GENE_SETS(options.gene_set_collection, Bundle.of(workflow, 'fetch_gene_sets.py'))
        given = given.combine(FETCH_GENE_SETS.out.sets).map { files, sets -> files + [gene_sets: sets] }.first()
    }

    def settings = options.subMap('encoders', 'expression_scale', 'allow_shared_patients') + [
        slides: options.subMap('patient_pattern', 'site_pattern', 'imported_as', 'mpp', 'sections', 'normal_slides'),
        targets: options.benchmark ? options.targets : [],
        atlas: options.atlas ? options.subMap('survival', 'censoring', 'survival_covariates', 'subtype', 'adjust_for') : null,
        gecko: options.gecko ? options.subMap('label', 'concept_encoder', 'gecko_encoder', 'gecko_folds') : null,
    ]
    CHECK_INPUTS(
        given.map { files ->
            // The paths are named, because Nextflow would not notice two files changing places in a list.
            def named = files.collectEntries { name, path -> [name, path.toUriString()] }
            [files.values().toList(), Listing.samples(files.expression), Staging.json(workflow.workDir, 'settings.json', settings + [tables: named])]
        },
        Bundle.of(workflow, 'check_inputs.py'),
    )
    tables = CHECK_INPUTS.out.tables
    plan = CHECK_INPUTS.out.plan
        .combine(given)
        .map { json, files -> Plan.read(json, files, options, workflow.launchDir) }
        .collect()
        .map { plans -> plans[0] }
    plan.subscribe { found -> found.warnings.each { warning -> log.warn(warning) } }

    emit:
    plan // value: see lib/Plan.groovy
    tables // value: the folder of checked tables
}
