include { MAP_TILES } from '../modules/map_tiles'

// Each slide's tiles, for QuPath.
workflow EXPORTS {
    take:
    study // see main.nf
    models // the benchmark's table, if there is one
    attention // [meta: batch; GECKO's table], if there are any

    main:
    MAP_TILES(
        study.features
            .combine(study.plan.filter { plan -> plan.maps.wanted })
            .combine(study.status)
            .combine(models.toList().map { tables -> [tables: tables] })
            .combine(attention.toList().map { all -> all.collectEntries { meta, table -> [meta.batch, table] } })
            .map { meta, files, plan, status, fitted, by_batch ->
                [meta, files, [status] + fitted.tables + by_batch.subMap([meta.batch]).values(), Staging.json(workflow.workDir, 'settings.json', plan.maps)]
            },
        Bundle.of(workflow, 'map_tiles.py'),
    )
    results = MAP_TILES.out.results

    emit:
    results
}
