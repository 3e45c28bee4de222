include { FETCHING } from './fetching'
include { TILE } from '../modules/tile'
include { IMPORT_FEATURES } from '../modules/import_features'
include { READ_DETECTIONS } from '../modules/read_detections'
include { SLIDE_STATUS as EARLY_STATUS } from '../modules/slide_status'

// Every slide and feature file is opened. Too many failures stop the run as soon as that is done.
workflow TILING {
    take:
    plan
    tables
    folders
    window
    progress
    options

    main:
    def work = workflow.workDir
    plan.toList().subscribe { plans -> window.open(plans.collectMany { jobs -> jobs.batches }, Platform.isOneMachine() && !options.check_only) }
    def batches = window.batches.map { batch -> batch }

    TILE(
        batches.filter { batch -> batch.slides && !batch.fetched }.combine(plan).flatMap { batch, jobs ->
            jobs.geometries.collect { name, geometry ->
                def segmenter = geometry.finest && !options.check_only ? jobs.options.tiling.segmenter : ''
                [[batch: batch.name, geometry: name]] + Staging.batch(work, batch.slides) + [Staging.json(work, 'tiling.json', geometry.tiling), segmenter]
            }
        },
        !options.check_only,
        Bundle.of(workflow, 'tile_slides.py'),
    )
    tiled = TILE.out.tiling
    FETCHING(batches.filter { batch -> batch.fetched }.combine(plan), folders, progress)
    fetched = FETCHING.out.features
    albums = FETCHING.out.albums
    grids = tiled.mix(FETCHING.out.tiled)

    IMPORT_FEATURES(
        batches.filter { batch -> batch.imports }.map { batch -> [[batch: batch.name]] + Staging.batch(work, batch.imports) },
        folders.staged,
        Bundle.of(workflow, 'import_features.py'),
    )
    imported = IMPORT_FEATURES.out.features.map { meta, json -> [meta + [required: true], Staging.read(json)] }

    steps = TILE.out.steps
        .combine(plan)
        .map { meta, table, jobs -> [meta + [required: jobs.geometries[meta.geometry].required], table] }
        .mix(imported.mix(fetched).map { meta, features -> [meta, Staging.steps(work, features.rows)] })
        .mix(plan.filter { jobs -> jobs.embedded }.combine(tables).map { _jobs, folder -> [[required: true], folder.resolve('embedded/steps.parquet')] })
    EARLY_STATUS(
        plan.map { jobs -> [jobs.status.subMap('folder'), Staging.json(work, 'job.json', jobs.status)] },
        tables,
        steps.filter { meta, _table -> meta.required }.map { _meta, table -> table }.toList(),
        [],
        Bundle.of(workflow, 'slide_status.py'),
    )
    def checked = EARLY_STATUS.out.status.map { table, _steps, problems, folder -> [table: table, problems: Staging.read(problems), results: [folder]] }
    def status = checked.filter { outcome -> !outcome.problems }.map { outcome -> outcome.table }
    ended = checked.filter { outcome -> outcome.problems || options.check_only }

    // After the status, which has the scale of each slide.
    READ_DETECTIONS(
        plan.combine(status).flatMap { jobs, table ->
            def encoding = Staging.json(work, 'encoding.json', jobs.options.tables.encoding)
            jobs.batches.findAll { batch -> batch.detections }.collect { batch -> [[batch: batch.name]] + Staging.batch(work, batch.detections) + [table, encoding] }
        },
        Bundle.of(workflow, 'read_detections.py'),
    )
    def detected = READ_DETECTIONS.out.measurements.map { table, problems ->
        Problems.stopOn(Staging.read(problems))
        table
    }
    measured = TILE.out.measurements
        .combine(plan)
        .filter { meta, _table, jobs -> jobs.geometries[meta.geometry].measured }
        .map { _meta, table, _jobs -> table }
        .mix(detected, FETCHING.out.measurements)
    sound = status.mix(detected).collect().map { _all -> true }

    emit:
    tiled // [meta: batch, geometry; the folder of grids and thumbnails]
    grids // the same, with those of fetched slides
    fetched // see FETCHING, as for its `albums`
    albums
    imported // [meta: batch; see BatchFeatures in pyutils/store/lookup.py]
    steps // [meta: whether a failure there is `required` to fail the slide; table]
    measured // each batch's measurements of its slides, and of the samplesheet's detections
    sound // value: true, once few enough slides have failed and the detections are read
    ended // the status's `results` and `problems`, if the run is to end with them
}
