include { BUILD_ATLAS } from '../modules/build_atlas'
include { CUT_PROTOTYPES } from '../modules/cut_prototypes'

// An atlas for each encoder, or with --apply this cohort in a finished run's atlases.
workflow ATLAS {
    take:
    study // see main.nf

    main:
    def work = workflow.workDir
    def jobs = study.plan.flatMap { plan -> [plan.atlas].findAll() }
    // Only the files that it reads, none of which changes with the targets.
    def tables = study.tables.combine(study.cohort.map { files -> [cohort: files] }).map { folder, settled ->
        (folder.listFiles().toList() + settled.cohort).findAll { file -> file.name ==~ /(atlas_.*|expression|slides|patients|controls)\.parquet/ }.sort { file -> file.name }
    }
    BUILD_ATLAS(
        study.pooled.combine(jobs).filter { meta, _file, job -> meta.pooling == 'mean' && job.atlases.containsKey(meta.encoder) }.map { meta, file, job ->
            [[encoder: meta.encoder], file, job.atlases[meta.encoder].collect { uri -> Locations.resolve(uri, workflow.launchDir) }, Staging.json(work, 'settings.json', job.settings)]
        },
        tables.first(),
        Bundle.of(workflow, 'build_atlas.py'),
    )
    def progress = new Progress()
    BUILD_ATLAS.out.charts.combine(jobs).subscribe { meta, _table, job -> log.info(progress.next('Atlas', job.atlases.size(), meta.encoder)) }

    // The central patients' slides are read in batches, like any others.
    def features = study.features.map { meta, files -> [[encoder: meta.encoder], files] }.groupTuple()
    CUT_PROTOTYPES(
        BUILD_ATLAS.out.central.join(features).combine(study.plan).combine(study.albums).flatMap { meta, json, files, plan, albums ->
            def central = meta.encoder in plan.atlas.with_prototypes ? Staging.read(json) : []
            central.groupBy { row -> plan.patients[row.patient_id]?.batch }.findAll { batch, _rows -> batch }.collect { batch, rows ->
                def slides = rows*.patient_id.unique().collectMany { patient -> plan.patients[patient].slides }
                [meta + [batch: batch], Staging.json(work, 'central.json', rows), files.flatten().findAll { file -> file.baseName in slides*.slide_id }] +
                    Staging.shown(work, slides, albums) + [Staging.json(work, 'encoder.json', plan.records[meta.encoder]), plan.weights[meta.encoder]]
            }
        },
        study.status,
        Bundle.of(workflow, 'cut_prototypes.py'),
    )

    report = BUILD_ATLAS.out.charts
        .map { meta, table -> [[analysis: 'atlas', name: 'tables', owner: meta.encoder], table.parent] }
        .mix(CUT_PROTOTYPES.out.prototypes.map { meta, folder -> [[analysis: 'atlas', name: 'prototype_parts', owner: meta.encoder, batch: meta.batch], folder] })
    results = BUILD_ATLAS.out.results

    emit:
    report
    results
}
