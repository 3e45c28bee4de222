include { SPLIT_SIGNAL } from '../modules/split_signal'
include { MAP_TILES } from '../modules/map_tiles'
include { CHOOSE_TILES } from '../modules/choose_tiles'
include { CUT_TILES } from '../modules/cut_tiles'

// From the benchmark back to the tiles: which type carries each target, each slide's map for QuPath, and the tiles to show.
workflow TILES {
    take:
    study // see main.nf
    tissues // the outputs of TISSUES
    benchmark // its `models` and its `scores`, if it ran
    attention // GECKO's, if it ran

    main:
    def work = workflow.workDir
    def scored = tissues.looks.combine(benchmark.scores.map { files -> [scores: files] }).combine(study.plan).map { meta, looks, mean, own, plan ->
        [meta, looks, mean, own.scores, plan.saved.models.collect { uri -> Locations.resolve(uri, workflow.launchDir) }, Staging.json(work, 'scoring.json', plan.benchmark.scoring)]
    }
    SPLIT_SIGNAL(scored, study.cohort, Bundle.of(workflow, 'split_signal.py'))

    // [meta: the batch, the encoder, both or neither that it is about; table]. See TileTables in pyutils/export/tiles.py.
    def tables = study.status
        .mix(benchmark.models)
        .map { table -> [[:], table] }
        .mix(attention, tissues.typed, SPLIT_SIGNAL.out.models)
        .toList()
        .map { all -> [tables: all.toSorted { own -> own[1].name }] }
    def batches = study.features.combine(study.plan).combine(tables).flatMap { meta, files, plan, known ->
        def own = known.tables.findAll { about, _table -> about.every { key, value -> meta[key] == value } }.collect { _about, table -> table }
        plan.maps.wanted || 'held_out.parquet' in own*.name ? [[meta, files, own, Staging.json(work, 'settings.json', plan.maps)]] : []
    }
    MAP_TILES(batches, Bundle.of(workflow, 'map_tiles.py'))

    def candidates = tissues.gallery
        .combine(SPLIT_SIGNAL.out.models.toList().map { all -> Batches.byEncoder(all) })
        .combine(MAP_TILES.out.extremes.toList().map { all -> Batches.byEncoder(all) })
        .map { meta, gallery, models, extremes -> [meta, gallery, models[meta.encoder] ?: [], extremes[meta.encoder] ?: []] }
    CHOOSE_TILES(candidates, Bundle.of(workflow, 'choose_tiles.py'))
    // Only the slides that have a chosen tile are staged.
    def wanted = CHOOSE_TILES.out.wanted.combine(study.plan).combine(study.albums).flatMap { meta, json, plan, albums ->
        Staging.read(json).groupBy { tile -> plan.patients[tile.patient_id]?.batch }.findAll { batch, _tiles -> batch }.collect { batch, tiles ->
            def slides = tiles*.patient_id.unique().collectMany { patient -> plan.patients[patient].slides }.findAll { slide -> slide.slide_id in tiles*.slide_id }
            [meta + [batch: batch], Staging.json(work, 'wanted.json', tiles)] + Staging.shown(work, slides, albums)
        }
    }
    CUT_TILES(wanted, Bundle.of(workflow, 'cut_tiles.py'))

    report = SPLIT_SIGNAL.out.carriers
        .map { meta, table -> [[analysis: 'tissues', name: 'carriers', owner: meta.encoder], table] }
        .mix(CHOOSE_TILES.out.tiles.map { meta, table -> [[analysis: 'tissues', name: 'target_tiles', owner: meta.encoder], table] })
        .mix(CUT_TILES.out.pictures.map { meta, folder -> [[analysis: 'tissues', name: "pictures of ${meta.encoder}".toString(), owner: meta.batch], folder] })
    results = MAP_TILES.out.results.mix(SPLIT_SIGNAL.out.results, CHOOSE_TILES.out.results, CUT_TILES.out.results)

    emit:
    report
    results
}
