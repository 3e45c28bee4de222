include { ENCODE_WHOLE_SLIDES } from '../modules/encode_whole_slides'
include { REDUCE } from '../modules/reduce'
include { POOL } from '../modules/pool'

// Tiles are reduced to rows batch by batch, and only those rows are pooled over the cohort.
workflow REPRESENTATIONS {
    take:
    plan
    tables
    tiles // [meta: batch, encoder; files]
    status

    main:
    ENCODE_WHOLE_SLIDES(
        tiles.combine(plan).flatMap { meta, files, jobs ->
            jobs.slide_encoders.findAll { _name, read -> read == meta.encoder }.collect { name, _read ->
                [[batch: meta.batch, encoder: name], files, Staging.json(workflow.workDir, 'encoder.json', jobs.records[name]), jobs.weights[name]]
            }
        },
        Bundle.of(workflow, 'encode_whole_slides.py'),
    )
    // A slide encoder's output goes on as features with one tile.
    def features = tiles.mix(ENCODE_WHOLE_SLIDES.out.features)
    REDUCE(
        features.combine(plan).map { meta, files, jobs ->
            def reduction = jobs.representations[meta.encoder]
            [meta + reduction.subMap('methods', 'exported'), files, Staging.json(workflow.workDir, 'job.json', reduction.job)]
        },
        Bundle.of(workflow, 'reduce_features.py'),
    )
    batches = REDUCE.out.rows
    // A table of embeddings is one batch, which the check of the tables has reduced.
    def embedded = plan.flatMap { jobs -> jobs.embedded }.combine(tables).map { name, folder -> [[batch: 'table', encoder: name], folder.resolve("embedded/encoders/${name}/mean.parquet")] }
    // Sorted, because POOL's cache reads them in order.
    reduced = batches
        .mix(embedded)
        .flatMap { meta, files -> [files].flatten().collect { file -> [[encoder: meta.encoder, pooling: file.baseName], [batch: meta.batch, file: file]] } }
        .groupTuple()
        .map { meta, parts -> [meta, parts.toSorted { part -> part.batch }*.file] }
    def counts = features.mix(embedded).map { meta, _files -> meta.encoder }.toList().map { encoders -> encoders.countBy { encoder -> encoder } }
    POOL(
        reduced.combine(plan).combine(status).combine(counts).flatMap { meta, files, jobs, table, expected ->
            jobs.representations[meta.encoder].poolings.findAll { job -> job.pooling == meta.pooling }.collect { job ->
                def training = job.checked ? jobs.saved.training[meta.encoder] ?: [] : []
                [meta + [batches: expected[meta.encoder]], files, table, training.collect { uri -> Locations.resolve(uri, workflow.launchDir) }, Staging.json(workflow.workDir, 'job.json', job)]
            }
        },
        Bundle.of(workflow, 'pool_features.py'),
    )
    def checked = POOL.out.representation.map { meta, file, json ->
        def messages = Staging.read(json)
        Problems.stopOn(messages.problems)
        messages.warnings?.each { warning -> log.warn(warning) }
        [meta.subMap('encoder', 'pooling'), file, messages.warnings ?: []]
    }
    pooled = checked.map { meta, file, _warnings -> [meta, file] }
    warnings = checked.flatMap { _meta, _file, texts -> texts }.toSortedList()
    results = POOL.out.results.mix(REDUCE.out.results)

    emit:
    batches // [meta: batch, encoder; files of rows]
    reduced // [meta: encoder, pooling; each batch's file of rows]
    pooled // [meta: encoder, pooling; file]
    warnings // value
    results
}
