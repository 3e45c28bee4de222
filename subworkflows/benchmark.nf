include { SCORE } from '../modules/score'
include { SCORE_GENES } from '../modules/score_genes'
include { SAMPLE_BAGS } from '../modules/sample_bags'
include { SCORE_ABMIL } from '../modules/score_abmil'
include { TILE_BUDGET } from '../modules/tile_budget'
include { CONCLUDE } from '../modules/conclude'
include { CONCLUDE as EARLY_VERDICTS } from '../modules/conclude'
include { APPLY_MODELS } from '../modules/apply_models'

// Representations compete in the benchmark, or go through a finished run's models.
workflow BENCHMARK {
    take:
    study // see main.nf
    by_type // [meta: encoder, pooling; file], from TISSUES
    pretrained // [meta: encoder; file], each learned on the benchmark's folds
    folders

    main:
    def work = workflow.workDir
    def jobs = study.plan.flatMap { plan -> [plan.benchmark].findAll() }
    def scoring = jobs.map { job -> Staging.json(work, 'scoring.json', job.scoring) }.first()
    def saved = study.plan.flatMap { plan -> plan.saved.models ? [[plan.saved.models, plan.saved.gene_models].collect { uris -> uris.collect { uri -> Locations.resolve(uri, workflow.launchDir) } }] : [] }
    def means = study.pooled.filter { meta, _file -> meta.pooling == 'mean' }
    def modelled = means.mix(by_type.filter { meta, _file -> meta.pooling == 'mean' }).map { _meta, file -> file }
    APPLY_MODELS(saved, modelled.collect(), study.tables, study.cohort, scoring, Bundle.of(workflow, 'apply_models.py'))

    // [the job; the files of representations by their meta]
    def whole = jobs.combine(study.pooled.toList().map { all -> all.collectEntries() })
    def typed = jobs.combine(study.pooled.mix(by_type).toList().map { all -> all.collectEntries() })
    def contests = whole.filter { job, _files -> !job.needs_types }.mix(typed.filter { job, _files -> job.needs_types }).map { job, files -> withFiles(job.contests, files) }
    def further = typed.flatMap { job, files -> withFiles(job.further, files) }.mix(pretrained.map { meta, file -> [[kind: 'pretrained', name: meta.encoder], [file]] })
    SCORE(
        contests.flatMap { all -> all }.mix(further.map { meta, files -> [meta + [further: true], files] }).map { meta, files -> [meta, Staging.json(work, 'contest.json', meta.subMap('kind', 'name')), files] },
        study.cohort,
        scoring,
        folders.memo,
        Bundle.of(workflow, 'score_features.py'),
    )

    // The verdicts need only these contests, so they do not wait for genes, ABMIL, GECKO or a type pooled alone.
    def planned = SCORE.out.findings.filter { meta, _folder, _summary -> !meta.further }.combine(contests.map { all -> all.size() })
    def progress = new Progress()
    planned.subscribe { meta, _folder, summary, count -> log.info(progress.next('Scored', count, "${meta.name} (${summary.text.trim()})")) }
    def decisive = planned.map { _meta, folder, _summary, count -> [groupKey('all', count), folder] }.groupTuple()
    EARLY_VERDICTS(false, decisive.combine(jobs.filter { job -> job.early_verdicts }).map { _key, parts, _job -> parts }, study.cohort, scoring, Bundle.of(workflow, 'conclude_benchmark.py'))

    SCORE_GENES(
        means.combine(jobs).filter { meta, _file, job -> meta.encoder in job.genes }.map { meta, file, _job -> [meta, file] },
        study.tables,
        study.cohort,
        scoring,
        Bundle.of(workflow, 'score_genes.py'),
    )
    TILE_BUDGET(
        jobs.flatMap { job -> job.with_budgets.collect { name -> [[encoder: name, pooling: 'tile_budgets'], Staging.json(work, 'budgets.json', job.budgets)] } }.join(study.reduced),
        study.status,
        study.cohort,
        scoring,
        Bundle.of(workflow, 'study_tile_budget.py'),
    )
    SAMPLE_BAGS(
        study.features.combine(jobs).filter { meta, _files, job -> meta.encoder in job.abmil }.map { meta, files, job -> [meta, files, [], Staging.json(work, 'job.json', job.bags)] },
        Bundle.of(workflow, 'sample_bags.py'),
    )
    SCORE_ABMIL(
        SAMPLE_BAGS.out.concept.map { meta, files -> [meta.subMap('encoder'), files] }.groupTuple().map { meta, files -> [meta, files.flatten()] }.join(means.map { meta, file -> [meta.subMap('encoder'), file] }),
        study.status,
        study.cohort,
        scoring,
        Bundle.of(workflow, 'score_abmil.py'),
    )
    def findings = SCORE.out.findings.map { _meta, folder, _summary -> folder }.mix(SCORE_ABMIL.out.findings, SCORE_GENES.out.findings, TILE_BUDGET.out.findings)
    CONCLUDE(true, findings.collect(), study.cohort, scoring, Bundle.of(workflow, 'conclude_benchmark.py'))
    EARLY_VERDICTS.out.verdicts.mix(CONCLUDE.out.verdicts, APPLY_MODELS.out.verdicts).first().map { file -> file.text.trim() }.filter { text -> text }.subscribe { text -> log.info(text) }

    models = CONCLUDE.out.models.mix(saved.map { tables, _genes -> tables.first() })
    scores = CONCLUDE.out.models
        .mix(APPLY_MODELS.out.scores)
        .map { table -> ['scores', 'verdicts'].collect { name -> table.resolveSibling("${name}.parquet") } }
    report = CONCLUDE.out.models
        .mix(APPLY_MODELS.out.scores)
        .map { table -> [[analysis: 'benchmark', name: 'tables'], table.parent] }
        .mix(SCORE_GENES.out.models.map { meta, file -> [[analysis: 'benchmark', name: 'gene_models', owner: meta.encoder], file] })
    results = CONCLUDE.out.results.mix(APPLY_MODELS.out.results, SCORE_GENES.out.results)

    emit:
    models // the table of fitted or saved models
    scores // the tables that say which targets are predicted
    report
    results
}

// [meta: kind, name; the files of its parts] for each contest. A part has none if no slide has those features.
def withFiles(contests, files) {
    contests.collectMany { contest ->
        def present = contest.parts.collect { part -> files[part] }.findAll { file -> file != null }
        present.size() == contest.parts.size() || (present && !contest.needs_all) ? [[contest.subMap('kind', 'name'), present]] : []
    }
}
