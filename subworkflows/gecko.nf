include { EMBED_CONCEPTS } from '../modules/embed_concepts'
include { SAMPLE_BAGS } from '../modules/sample_bags'
include { PLAN_GECKO } from '../modules/plan_gecko'
include { TRAIN_GECKO } from '../modules/train_gecko'
include { EMBED_SLIDES } from '../modules/embed_slides'
include { CONCLUDE_GECKO } from '../modules/conclude_gecko'

// Each method is fitted on bags of bounded size, run over whole slides batch by batch, and then evaluated.
// With --apply, a finished run's models stand in for the training.
workflow GECKO {
    take:
    study // see main.nf
    type_means // [meta: encoder; its tissue types]

    main:
    def work = workflow.workDir
    def plans = study.plan.flatMap { plan -> plan.gecko ? [plan] : [] }
    def jobs = plans.map { plan -> plan.gecko }
    EMBED_CONCEPTS(
        plans.filter { plan -> plan.gecko.concepts }.map { plan ->
            def encoder = plan.gecko.concept_encoder
            [Staging.json(work, 'concepts.json', plan.gecko.concepts), plan.gecko.images.collect { uri -> located(uri) }, Staging.json(work, 'encoder.json', plan.records[encoder]), plan.weights[encoder]]
        },
        Bundle.of(workflow, 'embed_concepts.py'),
    )

    // [meta: batch; the concept encoder's files; the deep encoder's, if that is another]
    def features = study.features.combine(jobs)
    def batches = features
        .filter { meta, _files, job -> meta.encoder == job.concept_encoder }
        .map { meta, files, _job -> [[batch: meta.batch], files] }
        .join(features.filter { meta, _files, job -> meta.encoder == job.deep_encoder }.map { meta, files, job -> [[batch: meta.batch], meta.encoder == job.concept_encoder ? [] : files] })
    SAMPLE_BAGS(batches.combine(jobs).map { meta, concept, deep, job -> [meta, concept, deep, Staging.json(work, 'job.json', job.bags[meta.batch])] }, Bundle.of(workflow, 'sample_bags.py'))
    // It waits for the tissue types only if some concept is one.
    def typed = jobs
        .filter { job -> job.needs_types }
        .combine(type_means.toList().map { all -> Batches.byEncoder(all) })
        .map { job, by_encoder -> [types: by_encoder[job.concept_encoder] ?: []] }
        .mix(jobs.filter { job -> !job.needs_types }.map { _job -> [types: []] })
    // Only the files that it reads, none of which changes with the targets.
    def tables = study.tables.combine(study.status).combine(study.cohort.map { files -> [cohort: files] }).combine(typed).map { folder, status, settled, tissue ->
        (folder.listFiles().toList() + settled.cohort + [status] + tissue.types).findAll { file -> file.name ==~ /gecko\.json|(expression|patients|status|type_means)\.parquet/ }.sort { file -> file.name }
    }
    PLAN_GECKO(
        jobs.map { job -> Staging.json(work, 'job.json', job.splitting) },
        SAMPLE_BAGS.out.summary.toSortedList(),
        EMBED_CONCEPTS.out.vectors.mix(plans.flatMap { plan -> plan.gecko.splitting.saved.take(1).collect { method -> located(plan.saved.checkpoints[method]) } }).toList(),
        study.pooled.combine(jobs).filter { meta, _file, job -> meta.pooling == 'mean' && job.splitting.saved }.map { _meta, file, _job -> file }.toSortedList(),
        tables,
        Bundle.of(workflow, 'plan_gecko.py'),
    )

    PLAN_GECKO.out.plan.map { folder -> Staging.read(folder.resolve('tasks.json')).forecast }.filter { text -> text }.subscribe { text -> log.info(text) }
    TRAIN_GECKO(
        PLAN_GECKO.out.plan.combine(plans).combine(study.tables).flatMap { folder, plan, checked -> trainingTasks(folder, plan.saved.checkpoints, checked) },
        SAMPLE_BAGS.out.concept.map { _meta, files -> files }.flatten().toList(),
        SAMPLE_BAGS.out.deep.flatten().toList(),
        Bundle.of(workflow, 'train_gecko.py'),
    )
    def progress = new Progress()
    TRAIN_GECKO.out.fitted.combine(PLAN_GECKO.out.plan.map { folder -> tasksIn(folder).size() }).subscribe { meta, _folder, count -> log.info(progress.next('Trained', count, meta.name)) }
    def fitted = TRAIN_GECKO.out.fitted.map { _meta, folder -> folder }.collect()

    EMBED_SLIDES(batches, fitted, Bundle.of(workflow, 'embed_slides.py'))
    CONCLUDE_GECKO(
        PLAN_GECKO.out.plan,
        fitted,
        EMBED_SLIDES.out.embedded.map { _meta, folder -> folder }.collect(),
        study.pooled.combine(jobs).filter { meta, _file, job -> meta.pooling == 'mean' && meta.encoder in job.others }.map { _meta, file, _job -> file }.toSortedList { a, b -> a.parent.name <=> b.parent.name },
        Bundle.of(workflow, 'conclude_gecko.py'),
    )
    def findings = CONCLUDE_GECKO.out.metrics.map { table -> table.parent }
    // Imported features have no grids, and so no pictures.
    def grids = study.tiled
        .combine(plans)
        .filter { meta, _tiling, plan -> plan.geometries[meta.geometry].wanted.keys[plan.gecko.concept_encoder] }
        .map { _meta, tiling, _plan -> [[analysis: 'gecko', name: 'top_tiles', folder: 'gecko/top_tiles'], tiling.resolve('grids').listFiles()?.toList() ?: []] }
    wanted = grids.groupTuple().combine(CONCLUDE_GECKO.out.wanted).map { meta, files, json -> [meta, json, files.flatten()] }

    attention = EMBED_SLIDES.out.embedded.map { meta, folder -> [meta, folder.resolve('findings/attention.parquet')] }.mix(findings.map { folder -> [[:], folder.resolve('leads.parquet')] })
    representations = CONCLUDE_GECKO.out.representations.flatten().map { file -> [[encoder: file.parent.name], file] }
    report = findings
        .map { folder -> [[analysis: 'gecko', name: 'tables'], folder] }
        .mix(CONCLUDE_GECKO.out.checkpoints.map { folder -> [[analysis: 'gecko', name: 'checkpoints'], folder] })
    results = CONCLUDE_GECKO.out.results

    emit:
    wanted // see PICTURES
    attention // [meta: batch; every method's table], and [no meta; a table that says whose is shown]
    representations // [meta: encoder; file], each learned by fold
    report
    results
}

def located(uri) {
    Locations.resolve(uri, workflow.launchDir)
}

// See TrainingTask in pyutils/gecko/tasks.py.
def tasksIn(folder) {
    Staging.read(folder.resolve('tasks.json')).tasks
}

// [meta: name; job; the files that it reads] for each.
def trainingTasks(folder, checkpoints, tables) {
    tasksIn(folder).collect { training ->
        def files = training.files.collect { name, digest -> Staging.first(workflow.workDir, folder.resolve(name), digest) }
        def expression = training.expression ? [Staging.first(workflow.workDir, tables.resolve('expression.parquet'), training.expression)] : []
        [training.subMap('name'), Staging.json(workflow.workDir, 'job.json', training.job), files + expression + training.saved.collect { method -> located(checkpoints[method]) }]
    }
}
