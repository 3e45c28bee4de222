include { LOOK_UP } from '../modules/look_up'
include { ENCODE } from '../modules/encode'
include { SLIDE_STATUS } from '../modules/slide_status'

// Each batch flows on its own: stored features are looked up by key, and only the rest are encoded.
workflow FEATURES {
    take:
    plan
    tables
    opened // the outputs of TILING
    folders
    progress

    main:
    def work = workflow.workDir
    // [meta: batch, geometry; the folder of grids; the plan]
    def tiled = opened.tiled.combine(plan)
    LOOK_UP(
        tiled.map { meta, tiling, jobs -> [meta, tiling, Staging.json(work, 'batch.json', jobs.slides[meta.batch]), wanted(meta, jobs), Staging.json(work, 'pace.json', jobs.pace)] },
        folders.staged,
        Bundle.of(workflow, 'look_up_features.py'),
    )
    def looked_up = LOOK_UP.out.features.map { meta, json -> [meta, Staging.read(json)] }.branch { _meta, batch ->
        lacking: batch.lacking
        complete: true
    }
    ENCODE(
        looked_up.lacking.join(tiled).map { meta, batch, tiling, jobs ->
            progress.announce(batch.forecast, folders.progress, log)
            def names = jobs.geometries[meta.geometry].wanted.keys.keySet().sort()
            def slides = jobs.slides[meta.batch].findAll { slide -> slide.slide_id in batch.lacking }
            def records = Staging.json(work, 'encoders.json', names.collect { name -> jobs.records[name] })
            [meta, tiling, wanted(meta, jobs)] + Staging.batch(work, slides) + [records, names.collect { name -> jobs.weights[name] }]
        },
        folders.staged,
        Bundle.of(workflow, 'encode_slides.py'),
    )
    ENCODE.out.summary.subscribe { meta, summary -> log.info("Encoded ${meta.batch}, ${meta.geometry}: ${summary.text.trim()}") }
    // [meta: batch, geometry, required; see BatchFeatures in pyutils/store/lookup.py]
    def encoded = looked_up.lacking
        .join(ENCODE.out.features, remainder: true)
        .map { meta, batch, json -> [meta, joined(batch, json ? Staging.read(json) : lost(batch.lacking))] }
        .mix(looked_up.complete)
        .combine(plan)
        .map { meta, batch, jobs -> [meta + [required: jobs.geometries[meta.geometry].required], batch] }
    encoded.map { _meta, batch -> batch }.toList().subscribe { all -> logOrigins(all) }

    measurements = opened.measured.toList()

    def steps = opened.steps.mix(encoded.map { meta, batch -> [meta, Staging.steps(work, batch.rows)] })
    SLIDE_STATUS(
        opened.sound.combine(plan).map { _sound, jobs -> [jobs.status.subMap('folder'), Staging.json(work, 'job.json', jobs.status)] }.first(),
        tables,
        steps.filter { meta, _table -> meta.required }.map { _meta, table -> table }.toList(),
        steps.filter { meta, _table -> !meta.required }.map { _meta, table -> table }.toList(),
        Bundle.of(workflow, 'slide_status.py'),
    )
    def checked = SLIDE_STATUS.out.status.map { table, all_steps, problems, folder -> [tables: [table, all_steps], problems: Staging.read(problems), results: [folder]] }
    ended = checked.filter { outcome -> outcome.problems }
    slides = checked.filter { outcome -> !outcome.problems }.map { outcome -> outcome.tables }
    status = slides.map { table, _steps -> Staging.first(work, table) }

    encoded.mix(opened.fetched).combine(plan).subscribe { _meta, _batch, jobs -> progress.count(jobs.pace ? jobs.pace.batches * jobs.pace.passes.size() : 0, log) }
    def batches = encoded.mix(opened.imported, opened.fetched)
    features = byEncoder(batches)
    fruitless = batches.filter { _meta, batch -> !batch.files }
    results = checked.flatMap { outcome -> outcome.results }

    emit:
    features // [meta: batch, encoder; files]
    fruitless // [meta: batch; nothing], where every slide failed
    slides // value: [status, steps]
    status // value
    measurements // value: files
    ended // the status's `results` and `problems`, if the run must stop
    results
}

def wanted(meta, jobs) {
    Staging.json(workflow.workDir, 'wanted.json', jobs.geometries[meta.geometry].wanted)
}

def joined(batch, made) {
    def files = (batch.files.keySet() + made.files.keySet()).collectEntries { name -> [name, (batch.files[name] ?: []) + (made.files[name] ?: [])] }
    [files: files, rows: batch.rows + made.rows, encoded: made.encoded]
}

// The slides of a task whose failure was ignored.
def lost(slides) {
    [files: [:], encoded: [:], rows: slides.collect { slide -> [slide_id: slide, step: 'encode', status: 'failed', reason: 'Its task failed. .nextflow.log says why.'] }]
}

def byEncoder(batches) {
    batches.flatMap { meta, batch -> batch.files.collect { encoder, files -> [[batch: meta.batch, encoder: encoder], files.toSorted().collect { uri -> Locations.resolve(uri, workflow.launchDir) }] } }
}

def logOrigins(batches) {
    batches.collectMany { batch -> batch.rows }.findAll { row -> row.file }.groupBy { row -> row.encoder }.sort().each { encoder, rows ->
        def fresh = batches.sum { batch -> batch.encoded[encoder] ?: 0 }
        def places = rows.collect { row -> row.file.take(row.file.lastIndexOf('/') + 1) }.unique().sort()
        log.info("Features of ${encoder}: ${fresh} encoded, ${rows.size() - fresh} reused, in ${places.join(' and ')}")
    }
}
