include { REUSE_FEATURES } from '../modules/reuse_features'
include { ENCODE } from '../modules/encode'
include { MEASURE } from '../modules/measure'
include { EXPORT_FEATURES } from '../modules/export_features'
include { SLIDE_STATUS } from '../modules/slide_status'

// Only the features that are neither in the work folder nor published are encoded.
workflow FEATURES {
    take:
    plan
    tables
    geometries
    tiled
    early_steps
    early_problems
    imported
    options

    main:
    def store = new FeatureStore(workflow, options)
    def jobs = tiled
        .map { batch, geometry, tiling, _manifest, _files -> [geometry, batch, tiling] }
        .combine(geometries, by: 0)
        .combine(plan)
        .combine(early_problems.filter { problems -> !problems })
        .map { geometry, batch, tiling, _sizes, members, found -> store.job(batch, geometry, tiling, found.slides, members) }
    REUSE_FEATURES(jobs.flatMap { job -> [store.offer(job)].findAll() }, Bundle.of(workflow, 'reuse_features.py'))
    def reused = REUSE_FEATURES.out.steps.map { steps -> store.record(steps) }.count()
    ENCODE(
        jobs.combine(reused).filter { _all -> Problems.none() }.flatMap { job, _count -> store.pending(job) },
        [options.precision, options.apply_icc, options.max_dropped_tiles],
        Bundle.of(workflow, 'encode_slides.py'),
    )
    ENCODE.out.summary.subscribe { batch, geometry, summary -> log.info("Encoded ${batch}, ${geometry}: ${summary.text.trim()}") }
    def finished = ENCODE.out.steps.map { steps -> store.record(steps) }.count()
    def results = jobs.combine(finished).filter { _all -> Problems.none() }.map { job, _count -> store.results(job) }
    results.toList().subscribe { all -> FeatureStore.summary(all).each { line -> log.info(line) } }

    // Slides are measured on the smallest of the tiles.
    def finest = geometries
        .filter { _name, _geometry, members -> Variants.isRequired(members) && (options.benchmark || options.atlas) }
        .toSortedList { a, b -> a[1].tile_px * a[1].tile_mpp <=> b[1].tile_px * b[1].tile_mpp ?: a[0] <=> b[0] }
        .flatMap { sorted -> sorted.take(1).collect { entry -> entry[0] } }
    MEASURE(
        tiled.combine(finest).filter { row -> row[1] == row[-1] }.map { batch, _geometry, tiling, manifest, files, _wanted -> [batch, tiling, manifest, files] },
        Bundle.of(workflow, 'measure_slides.py'),
    )
    measurements = MEASURE.out.measurements.toList()

    def all_steps = results
        .map { result -> [result.geometry, result.steps] }
        .combine(geometries, by: 0)
        .map { _name, table, _geometry, members -> [Variants.isRequired(members), table] }
        .mix(early_steps)
    SLIDE_STATUS(
        tables,
        all_steps.filter { row -> row[0] }.map { row -> row[1] }.toList(),
        all_steps.filter { row -> !row[0] }.map { row -> row[1] }.toList(),
        options.max_failed_slides,
        Bundle.of(workflow, 'slide_status.py'),
    )
    status = SLIDE_STATUS.out.status.map { table, steps, problems ->
        Problems.stopOn(Staging.read(problems))
        [table, steps]
    }

    def encoded = byEncoder(results.map { result -> result.files })
    if (options.export_h5) {
        EXPORT_FEATURES(encoded, Bundle.of(workflow, 'export_features.py'))
    }
    features = encoded.mix(byEncoder(imported))

    emit:
    features // [encoder, files]
    status // value: [status, steps]
    measurements // value: files
}

def byEncoder(files) {
    files.flatten().map { path -> [path.parent.name, path] }.groupTuple()
}
