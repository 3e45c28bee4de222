include { NARROW_COHORT } from '../modules/narrow_cohort'
include { BUILD_ATLAS } from '../modules/build_atlas'

// An atlas for each encoder, or with --apply this cohort in a finished run's atlases.
workflow ATLAS {
    take:
    study // see main.nf

    main:
    def work = workflow.workDir
    def jobs = study.plan.flatMap { plan -> [plan.atlas].findAll() }
    // Only the files that it reads, none of which changes with the targets.
    def tables = study.tables.map { folder -> folder.listFiles().findAll { file -> file.name ==~ /(atlas_.*|expression|slides)\.parquet/ }.sort { file -> file.name } }.first()
    def encoders = study.pooled.combine(jobs).filter { meta, _file, job -> meta.pooling == 'mean' && job.atlases.containsKey(meta.encoder) }.map { meta, file, job ->
        [[encoder: meta.encoder], file, job.atlases[meta.encoder].collect { uri -> Locations.resolve(uri, workflow.launchDir) }, Staging.json(work, 'settings.json', job.settings)]
    }
    NARROW_COHORT(encoders, tables, study.cohort, Bundle.of(workflow, 'narrow_cohort.py'))
    BUILD_ATLAS(encoders.join(NARROW_COHORT.out.cohort), tables, Bundle.of(workflow, 'build_atlas.py'))
    def progress = new Progress()
    BUILD_ATLAS.out.charts.combine(jobs).subscribe { meta, _table, job -> log.info(progress.next('Atlas', job.atlases.size(), meta.encoder)) }

    def features = study.features.map { meta, files -> [[encoder: meta.encoder], files] }.groupTuple()
    wanted = BUILD_ATLAS.out.central
        .join(features)
        .combine(jobs)
        .filter { meta, _json, _files, job -> meta.encoder in job.with_prototypes }
        .map { meta, json, files, _job -> [[analysis: 'atlas', name: 'prototype_parts', owner: meta.encoder, folder: "atlas/${meta.encoder}/prototypes".toString(), rollout: meta.encoder], json, files.flatten()] }

    report = BUILD_ATLAS.out.charts.map { meta, table -> [[analysis: 'atlas', name: 'tables', owner: meta.encoder], table.parent] }
    results = BUILD_ATLAS.out.results

    emit:
    wanted // see PICTURES
    report
    results
}
