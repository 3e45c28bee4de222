include { EMBED_CONCEPTS } from '../modules/embed_concepts'
include { PLAN_GECKO } from '../modules/plan_gecko'
include { TRAIN_GECKO } from '../modules/train_gecko'
include { GECKO_BASELINES } from '../modules/gecko_baselines'
include { CONCLUDE_GECKO } from '../modules/conclude_gecko'
include { JOIN_GECKO_FOLDS } from '../modules/join_gecko_folds'

// One task for each method on each split. With --apply, a finished run's models stand in for the training.
workflow GECKO {
    take:
    pooled // [encoder, pooling, file]
    features // [encoder, files]
    status
    plan
    models // value: [record, weights] for every model, whether or not it encodes slides
    tables
    cohort
    options

    main:
    def work = workflow.workDir
    def wanted = plan.map { found -> [found] }.concat(models).toList().filter { _both -> options.gecko && Problems.none() }.map { found, all -> Gecko.resolved(found[0].gecko, all) }
    EMBED_CONCEPTS(
        wanted.filter { gecko -> gecko.model }.map { gecko ->
            [Staging.json(work, 'concepts.json', gecko.concepts), gecko.images, Staging.json(work, 'encoder.json', [gecko.model[0]]), gecko.model[1]]
        },
        Bundle.of(workflow, 'embed_concepts.py'),
    )
    def saved = options.apply && options.gecko ? FinishedRun.checkpoints(options, workflow.launchDir) : [:]
    def bags = features.toList().filter { _all -> Problems.none() }.map { all -> [all.collectEntries()] }.combine(wanted).map { files, gecko -> Gecko.withFeatures(gecko, files) }
    PLAN_GECKO(
        bags.map { gecko -> [gecko.examples, Staging.json(work, 'settings.json', Gecko.planSettings(gecko, options))] },
        saved ? saved.gecko : EMBED_CONCEPTS.out.vectors.toList(),
        tables,
        cohort,
        status,
        Bundle.of(workflow, 'plan_gecko.py'),
    )

    def settings = Staging.json(work, 'settings.json', Gecko.settings(options))
    def code = Bundle.of(workflow, 'train_gecko.py')
    def others = pooled.filter { name, pooling, _file -> pooling == 'mean' && !Variants.isMagnification(name) }.toSortedList { a, b -> a[0] <=> b[0] }
    def jobs = PLAN_GECKO.out.plan
        .combine(bags)
        .combine(tables)
        .combine(others.map { all -> [all] })
        .flatMap { folder, gecko, checked, all -> Gecko.jobs(folder, gecko + [saved: saved, others: all, tables: checked], options, work) }
        .branch { job ->
            fitted: job[0] in Gecko.BASELINES
            trained: true
        }
    TRAIN_GECKO(jobs.trained.map { job -> job + [Gecko.anchor(job + [settings, code], work)] }, settings, code)
    GECKO_BASELINES(jobs.fitted, settings, Bundle.of(workflow, 'run_gecko_baselines.py'))
    CONCLUDE_GECKO(PLAN_GECKO.out.plan, TRAIN_GECKO.out.findings.mix(GECKO_BASELINES.out.findings).collect(), Bundle.of(workflow, 'conclude_gecko.py'))
    JOIN_GECKO_FOLDS(TRAIN_GECKO.out.representations.collect(), Bundle.of(workflow, 'join_gecko_folds.py'))

    findings = CONCLUDE_GECKO.out.tables.map { files -> files[0].parent }
    representations = JOIN_GECKO_FOLDS.out.representations.flatten().map { file -> [file.parent.name, 'gecko', file] }
    geometry = wanted.map { gecko -> gecko.geometry }

    emit:
    findings // the folder of tables
    representations // [name, pooling, file], each learned by fold
    geometry // of the concept encoder's tiles
}
