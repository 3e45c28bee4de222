include { BUILD_ATLAS } from '../modules/build_atlas'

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
