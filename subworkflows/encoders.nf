include { FETCH_WEIGHTS } from '../modules/fetch_weights'
include { RESOLVE_ENCODER } from '../modules/resolve_encoder'
include { CHOOSE_PRECISION } from '../modules/choose_precision'
include { PLAN as PLAN_WITH_WEIGHTS } from '../modules/plan'

// A plan that has no jobs yet needs weights. They are fetched once and tried, and what that shows completes it.
workflow ENCODERS {
    take:
    first // value: see INPUTS
    folders
    options

    main:
    def work = workflow.workDir
    def store = workflow.stubRun ? work.resolve('stubs/models') : options.model_dir ? Locations.resolve(options.model_dir, workflow.launchDir) : work.resolve('models')
    first.subscribe { known -> known.cohort.models.each { model -> log.info("Encoder ${model.name}. Licence: ${model.licence}") } }
    def waiting = first.flatMap { known -> known.jobs ? [] : [known] }
    // [meta: encoder; its record; where its weights belong]
    def models = waiting.flatMap { known ->
        known.cohort.models.collect { model ->
            def local = known.cohort.local_weights[model.name]
            [[encoder: model.name], Staging.json(work, 'encoder.json', model), local ? Locations.resolve(local, workflow.launchDir) : store.resolve(model.name)]
        }
    }
    def places = models.branch { _meta, _record, folder ->
        present: folder.exists()
        absent: true
    }
    FETCH_WEIGHTS(places.absent.map { meta, record, _folder -> [meta, record] }, store.toUriString(), Bundle.of(workflow, 'fetch_weights.py'))
    def weights = places.present.map { meta, _record, folder -> [meta, folder] }.mix(FETCH_WEIGHTS.out.weights)

    RESOLVE_ENCODER(
        models.join(weights).combine(first).map { meta, record, _place, folder, known ->
            // Nextflow itself would not notice an edit inside a folder.
            [meta + [tile_mpp: known.cohort.options.tiling.tile_mpp, files: Locations.describe(folder).toString().sha256()], record, folder]
        },
        Bundle.of(workflow, 'resolve_encoder.py'),
    )
    def records = RESOLVE_ENCODER.out.encoder.map { _meta, json -> Staging.read(json) }.toSortedList { a, b -> a.name <=> b.name }.map { all -> [records: all] }
    def by_name = weights.toList().map { all -> all.collectEntries { meta, folder -> [meta.encoder, folder] } }

    def untried = waiting.filter { known -> known.cohort.tries_models }.combine(records).combine(by_name).map { _known, resolved, files ->
        [[precision: options.precision, profile: workflow.profile], Staging.json(work, 'encoders.json', resolved.records), resolved.records.collect { record -> files[record.name] }]
    }
    CHOOSE_PRECISION(untried, Bundle.of(workflow, 'choose_precision.py'))
    def trials = CHOOSE_PRECISION.out.trials.map { json -> Staging.read(json) }.ifEmpty([:]).map { tried -> [trials: tried] }
    PLAN_WITH_WEIGHTS(
        waiting.combine(records).combine(trials).map { known, resolved, tried -> known.files + [Staging.json(work, 'resolved.json', resolved + tried)] },
        folders.staged,
        Bundle.of(workflow, 'plan_run.py'),
    )
    plan = PLAN_WITH_WEIGHTS.out.plan
        .mix(first.flatMap { known -> known.jobs ? [known.json] : [] })
        .combine(by_name)
        .combine(first)
        .map { json, weights_by_name, known ->
            def whole = Staging.read(json)
            Problems.stopOn(whole.cohort.problems ?: whole.jobs.problems)
            whole.jobs.notes.each { note -> log.info(note) }
            whole.cohort + whole.jobs + whole.jobs.analyses + [
                json: json,
                read: known.read,
                weights: whole.jobs.records.collectEntries { name, record -> [name, weights_by_name[record.variant_of ?: name]] },
                slides: whole.cohort.batches.collectEntries { batch -> [batch.name, batch.slides] },
            ]
        }
        .first()

    emit:
    plan // value: the fields of Cohort and of Jobs in pyutils/plan/; and each encoder's `weights`, and each batch's `slides`
}
