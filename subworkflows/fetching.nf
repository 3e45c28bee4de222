include { RECALL_SLIDES } from '../modules/recall_slides'
include { FETCH_SLIDES } from '../modules/fetch_slides'

// Slides that are on a server. One task takes a batch from there to its features, unless the store has it all.
workflow FETCHING {
    take:
    batches // [a batch of such slides; the plan]
    folders
    progress

    main:
    def work = workflow.workDir
    // [meta: batch; its entries; its masks; the job; the plan]
    def jobs = batches.map { batch, plan -> [[batch: batch.name]] + Staging.batch(work, batch.slides) + [Staging.json(work, 'job.json', plan.fetching), plan] }
    RECALL_SLIDES(jobs.map { own -> own.init() + [Staging.json(work, 'pace.json', own.last().pace)] }, folders.staged, Bundle.of(workflow, 'recall_slides.py'))
    def recalled = RECALL_SLIDES.out.found.map { meta, folder -> [meta, folder, read(folder)] }.branch { _meta, _folder, told ->
        lacking: told.lacking
        complete: true
    }
    def unfetched = recalled.lacking.join(jobs).map { meta, _folder, told, entries, masks, job, plan ->
        progress.announce(told.forecast, folders.progress, log)
        def names = plan.geometries.values().collectMany { geometry -> geometry.wanted.keys.keySet() }.sort()
        [meta, entries, masks, job, Staging.json(work, 'encoders.json', names.collect { name -> plan.records[name] }), names.collect { name -> plan.weights[name] }]
    }
    FETCH_SLIDES(unfetched, folders.staged, Bundle.of(workflow, 'fetch_slides.py'))
    def fetched = FETCH_SLIDES.out.found.map { meta, folder -> [meta, folder, read(folder)] }
    fetched.subscribe { meta, _folder, told -> log.info("Fetched ${meta.batch}: ${told.summary}") }

    // These tasks run every time. What follows stays cached, because it is given the first output that had this content.
    def done = fetched.mix(recalled.complete)
    features = done.flatMap { meta, _folder, told -> told.geometries.collect { own -> [meta + [geometry: own.name, required: own.required], own.found] } }
    tiled = done.flatMap { meta, folder, told -> told.geometries.collect { own -> [meta + [geometry: own.name], Staging.first(work, folder.resolve(own.tiling), own.digest)] } }
    measurements = done.map { _meta, folder, _told -> folder.resolve('measurements.parquet') }.filter { table -> table.exists() }.map { table -> Staging.first(work, table) }
    albums = done.map { _meta, _folder, told -> told.albums }.toList().map { all -> all.sum([:]) }

    emit:
    features // [meta: batch, geometry, required; see BatchFeatures in pyutils/store/lookup.py]
    tiled // [meta: batch, geometry; the folder of grids and thumbnails]
    measurements
    albums // value: by slide, the files of small pictures that stand in for it
}

// See `_write` in pyutils/fetching/run.py.
def read(folder) {
    Staging.read(folder.resolve('found.json'))
}
