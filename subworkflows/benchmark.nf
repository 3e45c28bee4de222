include { SCORE } from '../modules/score'
include { TILE_BUDGET } from '../modules/tile_budget'
include { CONCLUDE } from '../modules/conclude'
include { APPLY_MODELS } from '../modules/apply_models'

// Representations compete in the benchmark, or go through a finished run's models.
workflow BENCHMARK {
    take:
    pooled // [encoder, pooling, file]
    features // [encoder, files]
    status
    cohort
    options

    main:
    def usable = features.combine(status)
    def settings = Staging.json(workflow.workDir, 'settings.json', options.subMap('permutations', 'seed', 'repeats') + [components: options.pca_components])

    tables = channel.empty()
    if (options.apply_models) {
        APPLY_MODELS(
            ['models', 'fitted'].collect { name -> Locations.resolve("${options.apply}/benchmark/${name}.parquet", workflow.launchDir) },
            pooled.filter { _name, pooling, _file -> pooling == 'mean' }.map { _name, _pooling, file -> file }.collect(),
            cohort,
            settings,
            Bundle.of(workflow, 'apply_models.py'),
        )
        tables = APPLY_MODELS.out.tables
    }
    else if (options.benchmark) {
        def contests = pooled
            .flatMap { name, pooling, file -> Variants.of(name, pooling, file, options) }
            .mix(pooled.toList().flatMap { all -> Variants.joinedMagnifications(all, options) })
            .mix(channel.of(['controls', 'controls', []]))
        SCORE(contests, cohort, settings, Bundle.of(workflow, 'score_features.py'))
        TILE_BUDGET(
            usable.filter { name, _files, _table -> options.tile_budgets && !Variants.isMagnification(name) },
            options.tile_budgets,
            cohort,
            settings,
            Bundle.of(workflow, 'study_tile_budget.py'),
        )
        CONCLUDE(SCORE.out.findings.mix(TILE_BUDGET.out.findings).collect(), cohort, settings, Bundle.of(workflow, 'conclude_benchmark.py'))
        tables = CONCLUDE.out.tables
    }

    emit:
    tables
}
