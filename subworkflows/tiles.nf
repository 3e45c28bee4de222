include { SPLIT_SIGNAL } from '../modules/split_signal'
include { MAP_TILES } from '../modules/map_tiles'
include { CHOOSE_TILES } from '../modules/choose_tiles'

// From the benchmark back to the tiles: which type carries each target, each slide's map for QuPath, and the tiles to show.
workflow TILES {
    take:
    study // see main.nf
    tissues // the outputs of TISSUES
    benchmark // its `models` and its `scores`, if it ran
    attention // GECKO's, if it ran

    main:
    def work = workflow.workDir
    def scored = tissues.looks.combine(benchmark.scores.map { files -> [scores: files] }).combine(study.plan).map { meta, looks, mean, benchmarked, plan ->
        [meta, looks, mean, benchmarked.scores, plan.saved.models.collect { uri -> Locations.resolve(uri, workflow.launchDir) }, Staging.json(work, 'scoring.json', plan.benchmark.scoring)]
    }
    SPLIT_SIGNAL(scored, study.cohort, Bundle.of(workflow, 'split_signal.py'))

    // [meta: the batch, the encoder, both or neither that it is about; table]. See TileTables in pyutils/export/tiles.py.
    def tables = study.status
        .mix(benchmark.models)
        .map { table -> [[:], table] }
        .mix(attention, tissues.typed, SPLIT_SIGNAL.out.models)
        .toList()
        .map { all -> [tables: all.toSorted { pair -> pair[1].name }] }
    def batches = study.features.combine(study.plan).combine(tables).flatMap { meta, files, plan, known ->
        def relevant = known.tables.findAll { scope, _table -> scope.every { key, value -> meta[key] == value } }.collect { _scope, table -> table }
        plan.maps.wanted || 'held_out.parquet' in relevant*.name ? [[meta, files, relevant, Staging.json(work, 'settings.json', plan.maps)]] : []
    }
    MAP_TILES(batches, Bundle.of(workflow, 'map_tiles.py'))

    def candidates = tissues.gallery
        .combine(MAP_TILES.out.extremes.toList().map { all -> Batches.byEncoder(all) })
        .map { meta, gallery, extremes -> [meta, gallery, extremes[meta.encoder] ?: []] }
    CHOOSE_TILES(candidates, Bundle.of(workflow, 'choose_tiles.py'))
    wanted = CHOOSE_TILES.out.wanted.map { meta, json ->
        [[analysis: 'tissues', name: "pictures of ${meta.encoder}".toString(), folder: "tissues/${meta.encoder}/pictures".toString()], json, []]
    }

    report = SPLIT_SIGNAL.out.carriers
        .map { meta, table -> [[analysis: 'tissues', name: 'carriers', owner: meta.encoder], table] }
        .mix(CHOOSE_TILES.out.tiles.map { meta, table -> [[analysis: 'tissues', name: 'target_tiles', owner: meta.encoder], table] })
    results = MAP_TILES.out.results.mix(SPLIT_SIGNAL.out.results, CHOOSE_TILES.out.results)

    emit:
    wanted // see PICTURES
    report
    results
}
