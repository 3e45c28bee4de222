include { COMPARE_SPOTS } from '../modules/compare_spots'

// The benchmark's models, tile by tile, against the spots of the slides that have spatial RNA.
workflow SPATIAL {
    take:
    study // see main.nf

    main:
    def work = workflow.workDir
    // [meta: batch, encoder; see Comparison in pyutils/spatial/plan.py]
    def comparisons = study.plan.flatMap { plan -> (plan.spatial?.comparisons ?: []).collect { comparison -> [comparison.subMap('batch', 'encoder'), comparison] } }
    def means = study.pooled.filter { meta, _file -> meta.pooling == 'mean' }.toList().map { all -> all.collectEntries { meta, file -> [meta.encoder, file] } }
    COMPARE_SPOTS(
        study.features.join(comparisons).combine(study.plan).combine(means).flatMap { meta, files, comparison, plan, by_encoder ->
            def wanted = files.findAll { file -> file.baseName in comparison.spots*.slide_id }
            def saved = plan.saved.models.collect { uri -> Locations.resolve(uri, workflow.launchDir) }
            def gene_map = [plan.spatial.gene_map].findAll().collect { uri -> Locations.resolve(uri, workflow.launchDir) }
            wanted ? [[meta, wanted] + Staging.batch(work, comparison.spots) + Staging.batch(work, comparison.slides) + [by_encoder[meta.encoder], saved, gene_map, Staging.json(work, 'settings.json', plan.spatial.settings)]] : []
        },
        study.status,
        study.cohort,
        Bundle.of(workflow, 'compare_spots.py'),
    )
    COMPARE_SPOTS.out.warnings.subscribe { file -> file.readLines().findAll().each { warning -> log.warn(warning) } }
    report = COMPARE_SPOTS.out.findings.map { meta, folder -> [[analysis: 'spatial', name: 'parts', owner: "${meta.batch}, ${meta.encoder}".toString()], folder] }

    emit:
    report
}
