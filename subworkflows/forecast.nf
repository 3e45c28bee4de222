include { FORECAST_RUN } from '../modules/forecast_run'

workflow FORECAST {
    take:
    plan
    opened // the outputs of TILING

    main:
    def tiles = opened.tiled.map { meta, tiling -> [meta.geometry, Staging.read(tiling.resolve('tiles.json'))] }
    def sizes = opened.imported.flatMap { _meta, features -> features.files.collect { encoder, files -> [encoder, files.collect { uri -> Locations.resolve(uri, workflow.launchDir).size() }] } }
    def reachable = opened.fetched.flatMap { _meta, features -> features.rows.findAll { row -> row.status == 'ok' }*.slide_id }.unique().count()
    FORECAST_RUN(
        plan.combine(joined(tiles)).combine(joined(sizes)).combine(reachable).combine(opened.sound).map { jobs, by_geometry, by_encoder, count, _sound ->
            [jobs.json, Staging.json(workflow.workDir, 'counts.json', [tiles: by_geometry, imported: by_encoder, reachable: count])]
        },
        Bundle.of(workflow, 'forecast_run.py'),
    )
    forecast = FORECAST_RUN.out.forecast.map { file -> file.text }

    emit:
    forecast
}

// From each batch's [name, numbers] to one map.
def joined(counts) {
    counts.groupTuple().toList().map { all -> all.collectEntries { name, numbers -> [name, numbers.flatten().sort()] }.sort() }
}
