include { TILE } from '../modules/tile'
include { IMPORT_FEATURES } from '../modules/import_features'
include { SLIDE_STATUS as EARLY_STATUS } from '../modules/slide_status'

// Every slide and feature file is opened, so that most failures are known before the expensive step.
workflow TILING {
    take:
    plan
    tables
    encoders
    options

    main:
    def work = workflow.workDir
    def batches = plan.flatMap { found -> Plan.batches(found.slides, options.slide_batches, work) }
    // Encoders that share a geometry share its grid and each read of its tiles.
    geometries = encoders.flatMap { all ->
        all
            .groupBy { record, _weights -> Variants.geometry(record) }
            .collect { name, members -> [name, members[0][0].subMap('tile_px', 'tile_mpp'), members] }
    }
    // The seed is left out unless it matters, so that changing it encodes nothing again.
    def rules = options.subMap('tissue_mask', 'min_tissue', 'max_tiles') + [seed: options.max_tiles ? options.seed : null]
    TILE(
        batches.combine(geometries.map { name, geometry, _members -> [name, Staging.json(work, 'tiling.json', geometry + rules)] }),
        !options.check_only,
        Bundle.of(workflow, 'tile_slides.py'),
    )
    IMPORT_FEATURES(plan.flatMap { found -> Plan.batches(found.imports, Plan.importBatches(options), work) }, Bundle.of(workflow, 'import_features.py'))

    steps = TILE.out.steps
        .combine(geometries, by: 0)
        .map { _name, table, _geometry, members -> [Variants.isRequired(members), table] }
        .mix(IMPORT_FEATURES.out.steps.map { table -> [true, table] })
    EARLY_STATUS(
        tables,
        steps.filter { row -> row[0] }.map { row -> row[1] }.toList(),
        [],
        options.max_failed_slides,
        Bundle.of(workflow, 'slide_status.py'),
    )
    problems = EARLY_STATUS.out.status.map { _status, _steps, json -> Staging.read(json) }
    tiled = TILE.out.tiling.combine(batches, by: 0)
    imported = IMPORT_FEATURES.out.features

    emit:
    geometries // [name, tile_px and tile_mpp, [record, weights] of its encoders]
    tiled // [batch, geometry, folder of grids and thumbnails, manifest, files]
    imported // feature files
    steps // [whether a failure there fails the slide, table]
    problems // value: what stops the run, if too many slides failed
}
