include { POOL } from '../modules/pool'
include { SCORE } from '../modules/score'
include { TILE_BUDGET } from '../modules/tile_budget'
include { CONCLUDE } from '../modules/conclude'
include { APPLY_MODELS } from '../modules/apply_models'

// Features are always pooled. They then compete in the benchmark, or go through a finished run's models.
workflow BENCHMARK {
    take:
    features // [encoder, files]
    status
    cohort
    options

    main:
    def usable = features.combine(status)
    POOL(
        usable.flatMap { name, files, table ->
            // The mean takes no seed, so a new seed leaves it cached.
            def methods = Variants.isMagnification(name) ? ['mean'] : options.pooling
            methods.collect { pooling -> [name, files, table, pooling, pooling == 'mean' ? 0 : options.seed] }
        },
        Bundle.of(workflow, 'pool_features.py'),
    )
    def pooled = POOL.out.representation
    def settings = Staging.json(workflow.workDir, 'settings.json', options.subMap('permutations', 'seed', 'repeats') + [components: options.pca_components])

    tables = channel.empty()
    if (options.apply) {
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
