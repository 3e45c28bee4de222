include { EXPORT_RESULTS } from '../modules/export_results'

// For each encoder, its patients for AnnData and its tiles for QuPath.
workflow EXPORTS {
    take:
    pooled // [encoder, pooling, file]
    features // [encoder, files]
    status
    cohort
    benchmark // tables
    gecko // the folder of tables
    options

    main:
    def saved = options.apply_models ? [Locations.resolve("${options.apply}/benchmark/models.parquet", workflow.launchDir)] : []
    def models = benchmark.flatten().filter { table -> table.name == 'models.parquet' && !saved }.mix(channel.fromList(saved))
    EXPORT_RESULTS(
        pooled
            .filter { _name, pooling, _file -> pooling == 'mean' }
            .join(features)
            .map { name, _pooling, file, files -> [name, file, options.tile_maps ? files : []] },
        status.mix(cohort, models, gecko.map { folder -> folder.resolve('attention.parquet') }).flatten().collect(),
        Bundle.of(workflow, 'export_results.py'),
    )
}
