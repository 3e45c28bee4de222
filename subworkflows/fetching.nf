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
    RECALL_SLIDES(jobs.map { meta, entries, masks, job, plan -> [meta, entries, masks, job, Staging.json(work, 'pace.json', plan.pace)] }, folders.staged, Bundle.of(workflow, 'recall_slides.py'))
    def recalled = RECALL_SLIDES.out.folder.map { meta, folder -> [meta, folder, read(folder)] }.branch { _meta, _folder, batch ->
        lacking: batch.lacking
        complete: true
    }
    def unfetched = recalled.lacking.join(jobs).map { meta, _folder, batch, entries, masks, job, plan ->
        progress.announce(batch.message, folders.progress, log)
        def names = plan.geometries.values().collectMany { geometry -> geometry.wanted.keys.keySet() }.sort()
        [meta, entries, masks, job, Staging.json(work, 'encoders.json', names.collect { name -> plan.records[name] }), names.collect { name -> plan.weights[name] }]
    }
    FETCH_SLIDES(unfetched, folders.staged, Bundle.of(workflow, 'fetch_slides.py'))
    def fetched = FETCH_SLIDES.out.folder.map { meta, folder -> [meta, folder, read(folder)] }
    fetched.subscribe { meta, _folder, batch -> log.info("Fetched ${meta.batch}: ${batch.message}") }

    // These tasks run every time. What follows stays cached, because it is given the first output that had this content.
    def done = fetched.mix(recalled.complete)
    features = done.flatMap { meta, _folder, batch -> batch.geometries.collect { geometry -> [meta + [geometry: geometry.name, required: geometry.required], geometry.features] } }
    tiled = done.flatMap { meta, folder, batch -> batch.geometries.collect { geometry -> [meta + [geometry: geometry.name], Staging.first(work, folder.resolve(geometry.tiling), geometry.digest)] } }
    measurements = done.map { _meta, folder, _batch -> folder.resolve('measurements.parquet') }.filter { table -> table.exists() }.map { table -> Staging.first(work, table) }
    albums = done.map { _meta, _folder, batch -> batch.albums }.toList().map { all -> all.sum([:]) }

    emit:
    features // [meta: batch, geometry, required; see BatchFeatures in pyutils/store/lookup.py]
    tiled // [meta: batch, geometry; the folder of grids and thumbnails]
    measurements
    albums // value: by slide, the files of small pictures that stand in for it
}

// See FetchedBatch in pyutils/fetching/run.py.
def read(folder) {
    Staging.read(folder.resolve('found.json'))
}
