// What the report is given besides the cohort: the record of the run, and the analyses' files with their names.
workflow HANDOVER {
    take:
    study // see main.nf
    handed // [meta: analysis, name, and maybe owner; file or folder]

    main:
    def work = workflow.workDir
    def versions = [
        histosignal: workflow.manifest.version,
        commit: workflow.commitId,
        code_sha256: Bundle.digest(workflow),
        nextflow: workflow.nextflow.version.toString(),
        container_engine: workflow.containerEngine,
        profile: workflow.profile,
    ]
    record = study.plan.combine(study.warnings.map { warnings -> [warnings: warnings] }).map { plan, later ->
        Staging.json(work, 'run.json', plan.report + [warnings: plan.report.warnings + later.warnings, versions: versions])
    }
    tables = study.slides.mix(study.cohort).flatten().collect()
    tilings = study.tiled.map { _meta, tiling -> tiling }.toList()
    def training = study.plan.flatMap { plan -> plan.saved.cohort.collect { uri -> Locations.resolve(uri, workflow.launchDir) } }
    named = handed
        .mix(training.map { file -> [[analysis: 'cohort', name: 'training', owner: file.baseName], file] })
        .mix(study.pooled.filter { meta, _file -> meta.pooling == 'mean' }.map { meta, file -> [[analysis: 'cohort', name: 'means', owner: meta.encoder], file] })
        .map { meta, path -> [meta: meta, path: path] }
        .toSortedList { a, b -> a.meta.toString() <=> b.meta.toString() }
        .map { all -> [Staging.json(work, 'names.json', all*.meta), all*.path] }

    emit:
    record
    tables // the slides' and the cohort's
    tilings
    named // [the names, the files]
}
