include { TILE } from '../modules/tile'
include { ENCODE } from '../modules/encode'
include { MEASURE } from '../modules/measure'
include { IMPORT_FEATURES } from '../modules/import_features'
include { EXPORT_FEATURES } from '../modules/export_features'
include { SLIDE_STATUS as EARLY_STATUS ; SLIDE_STATUS } from '../modules/slide_status'

workflow FEATURES {
    take:
    plan
    tables
    encoders
    options

    main:
    def work = workflow.workDir
    def batches = plan.flatMap { found -> Plan.batches(found.slides, options.slide_batches, work) }
    // Encoders that share a geometry share its grid and each read of its tiles.
    def geometries = encoders.flatMap { all ->
        all
            .groupBy { record, _weights -> Variants.geometry(record) }
            .collect { name, members -> [name, members[0][0].subMap('tile_px', 'tile_mpp'), members] }
    }
    // The seed is left out unless it matters, so that changing it encodes nothing again.
    def rules = options.subMap('tissue_mask', 'min_tissue', 'max_tiles') + [seed: options.max_tiles ? options.seed : null]
    TILE(
        batches.combine(geometries.map { name, geometry, _members -> [name, Staging.json(work, 'tiling.json', geometry + rules)] }),
        Bundle.of(workflow, 'tile_slides.py'),
    )
    // Importing is quick, so its batches are larger.
    IMPORT_FEATURES(
        plan.flatMap { found -> Plan.batches(found.imports, (options.slide_batches + 3).intdiv(4), work) },
        Bundle.of(workflow, 'import_features.py'),
    )

    // Most failures are known before the expensive step, and too many of them stop the run there.
    def status_code = Bundle.of(workflow, 'slide_status.py')
    def required = geometries.filter { _name, _geometry, members -> members.any { record, _weights -> !Variants.isMagnification(record.name) } }
    def optional = geometries.filter { _name, _geometry, members -> members.every { record, _weights -> Variants.isMagnification(record.name) } }
    def early_steps = stepsOf(TILE.out.steps, required).mix(IMPORT_FEATURES.out.steps)
    EARLY_STATUS(tables, early_steps.toList(), [], options.max_failed_slides, status_code)
    def may_encode = EARLY_STATUS.out.status.map { _status, _steps, problems -> Staging.read(problems) }.filter { problems -> !problems }

    def models = geometries.map { name, _geometry, members ->
        [name, Staging.json(work, 'encoders.json', members.collect { member -> member[0] }), members.collect { member -> member[1] }]
    }
    tiled = TILE.out.tiling.combine(batches, by: 0)
    ENCODE(
        tiled
            .map { batch, geometry, tiling, manifest, files -> [geometry, batch, tiling, manifest, files] }
            .combine(models, by: 0)
            .combine(may_encode)
            .map { geometry, batch, tiling, manifest, files, records, weights -> [batch, geometry, tiling, manifest, files, records, weights] },
        [options.precision, options.apply_icc, options.max_dropped_tiles],
        Bundle.of(workflow, 'encode_slides.py'),
    )
    ENCODE.out.summary.subscribe { batch, geometry, summary -> log.info("Encoded ${batch}, ${geometry}: ${summary.text.trim()}") }

    // Slides are measured on the smallest of the tiles.
    def finest = required
        .filter { _name, _geometry, _members -> options.benchmark || options.atlas }
        .toSortedList { a, b -> a[1].tile_px * a[1].tile_mpp <=> b[1].tile_px * b[1].tile_mpp ?: a[0] <=> b[0] }
        .flatMap { sorted -> sorted.take(1).collect { entry -> entry[0] } }
    MEASURE(
        tiled.combine(finest).filter { row -> row[1] == row[-1] }.map { batch, _geometry, tiling, manifest, files, _wanted -> [batch, tiling, manifest, files] },
        Bundle.of(workflow, 'measure_slides.py'),
    )
    measurements = MEASURE.out.measurements.toList()

    // A slide that is too small for a lower magnification is left out of that comparison alone.
    SLIDE_STATUS(
        tables,
        early_steps.mix(stepsOf(ENCODE.out.steps, required)).toList(),
        stepsOf(TILE.out.steps.mix(ENCODE.out.steps), optional).toList(),
        options.max_failed_slides,
        status_code,
    )
    status = SLIDE_STATUS.out.status.map { table, steps, problems ->
        Problems.stopOn(Staging.read(problems))
        [table, steps]
    }

    def encoded = byEncoder(ENCODE.out.features)
    if (options.export_h5) {
        EXPORT_FEATURES(encoded, Bundle.of(workflow, 'export_features.py'))
    }
    features = encoded.mix(byEncoder(IMPORT_FEATURES.out.features))

    emit:
    features // [encoder, files]
    status // value: [status, steps]
    measurements // value: files
    tiled // [batch, geometry, folder of grids and thumbnails, manifest, files]
}

def stepsOf(steps, geometries) {
    steps.combine(geometries.map { name, _geometry, _members -> [name] }, by: 0).map { _name, table -> table }
}

def byEncoder(files) {
    files.flatten().map { path -> [path.parent.name, path] }.groupTuple()
}
