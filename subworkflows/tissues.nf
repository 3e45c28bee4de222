include { TAKE_EXAMPLES } from '../modules/take_examples'
include { EMBED_EXAMPLES } from '../modules/embed_examples'
include { FIT_TISSUES } from '../modules/fit_tissues'
include { TYPE_TILES } from '../modules/type_tiles'
include { POOL_TISSUES } from '../modules/pool_tissues'

// Each encoder's tissue types are fitted to a sample of tiles, or saved, and given to every tile batch by batch.
// No step here sees a target.
workflow TISSUES {
    take:
    study // see main.nf

    main:
    def work = workflow.workDir
    // [meta: encoder; see Typing in pyutils/tissues/plan.py; the plan]
    def jobs = study.plan.flatMap { plan -> (plan.tissues?.encoders ?: [:]).collect { name, job -> [[encoder: name], job, plan] } }
    // [meta: encoder; the batch's name; its files]
    def batches = study.features.map { meta, files -> [meta.subMap('encoder'), meta.batch, files] }
    // Nothing starts without these, since their task refuses features that do not belong together.
    def means = study.pooled.filter { meta, _file -> meta.pooling == 'mean' }.map { meta, file -> [meta.subMap('encoder'), file] }

    def annotated = batches.combine(jobs, by: 0).combine(study.tables).flatMap { meta, batch, files, job, _plan, tables ->
        def wanted = files.findAll { file -> file.baseName in job.example_slides }
        wanted ? [[meta + [batch: batch], wanted, Staging.first(work, tables.resolve('tissue_types.json'))]] : []
    }
    TAKE_EXAMPLES(annotated, Bundle.of(workflow, 'take_examples.py'))
    def images = jobs.filter { _meta, job, _plan -> job.has_images }.map { meta, _job, plan ->
        def files = plan.tissues.example_images.collect { uri -> Locations.resolve(uri, workflow.launchDir) }
        [meta, Staging.json(work, 'rows.json', plan.tissues.example_rows), files, Staging.json(work, 'encoder.json', plan.records[meta.encoder]), plan.weights[meta.encoder]]
    }
    EMBED_EXAMPLES(images, Bundle.of(workflow, 'embed_examples.py'))

    def examples = TAKE_EXAMPLES.out.examples.mix(EMBED_EXAMPLES.out.examples).toList().map { all -> Batches.byEncoder(all) }
    def samples = study.reduced.filter { meta, _files -> meta.pooling == 'tile_sample' }.map { meta, files -> [meta.subMap('encoder'), files] }
    def unfitted = jobs.filter { _meta, job, _plan -> !job.saved }.join(means).join(samples).combine(examples).map { meta, job, _plan, mean, sampled, shown ->
        [meta, Staging.json(work, 'job.json', job.fitting), mean, sampled, shown[meta.encoder] ?: []]
    }
    FIT_TISSUES(unfitted, study.status, Bundle.of(workflow, 'fit_tissues.py'))
    def saved = jobs.filter { _meta, job, _plan -> job.saved }.map { meta, job, _plan -> [meta, Locations.resolve(job.saved, workflow.launchDir)] }
    // [meta: encoder; its types; its mean]
    def types = FIT_TISSUES.out.types.mix(saved).join(means)

    def untyped = batches.combine(types, by: 0).map { meta, batch, files, model, _mean -> [meta + [batch: batch], files, model] }
    TYPE_TILES(untyped, study.status, Bundle.of(workflow, 'type_tiles.py'))
    typed = TYPE_TILES.out.typed
    def whole = types.join(jobs).combine(typed.toList().map { all -> Batches.byEncoder(all) }).map { meta, model, mean, job, _plan, parts ->
        [meta, model, mean, parts[meta.encoder] ?: [], job.pictured]
    }
    POOL_TISSUES(whole, study.status, Bundle.of(workflow, 'pool_tissues.py'))

    pooled = POOL_TISSUES.out.mix
        .map { meta, file -> [meta + [pooling: 'mix'], file] }
        .mix(POOL_TISSUES.out.alone.flatten().map { file -> [[encoder: file.parent.name, pooling: 'mean'], file] })
    looks = POOL_TISSUES.out.looks.join(means)
    type_means = POOL_TISSUES.out.means
    gallery = POOL_TISSUES.out.gallery
    report = gallery.map { meta, table -> [[analysis: 'tissues', name: 'tables', owner: meta.encoder], table.parent] }
    results = POOL_TISSUES.out.results

    emit:
    typed // [meta: encoder, batch; its tiles' types]
    pooled // [meta: encoder, pooling; file]: the types' shares, and each named type alone
    looks // [meta: encoder; each patient's mean tile of each type; and of all]
    type_means // [meta: encoder; the cohort's mean tile of each type]
    gallery // [meta: encoder; table]
    report
    results
}
