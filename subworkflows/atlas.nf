include { BUILD_ATLAS } from '../modules/build_atlas'
include { CUT_PROTOTYPES } from '../modules/cut_prototypes'

// An atlas for each encoder, or with --apply this cohort in a finished run's atlases.
workflow ATLAS {
    take:
    pooled // [encoder, pooling, file]
    features // [encoder, files]
    status
    plan
    encoders
    tables
    cohort
    options

    main:
    def work = workflow.workDir
    def wanted = pooled
        .filter { name, pooling, _file -> options.atlas && pooling == 'mean' && !Variants.isMagnification(name) }
        .map { name, _pooling, file -> [name, file, options.apply ? FinishedRun.atlas(name, options, workflow.launchDir) : []] }
        .filter { _name, _file, saved -> saved || !options.apply }
    BUILD_ATLAS(wanted, tables, cohort, Staging.json(work, 'settings.json', Analyses.atlasSettings(options)), Bundle.of(workflow, 'build_atlas.py'))
    atlases = BUILD_ATLAS.out.atlas.map { name, files -> [name, files[0].parent] }

    // Imported features have no encoder here, and so no pictures.
    def models = encoders.flatMap { all -> all.collect { record, weights -> [record.name, Staging.json(work, 'encoder.json', [record]), weights] } }
    CUT_PROTOTYPES(
        BUILD_ATLAS.out.central
            .filter { _name, json -> Staging.read(json).size() > 0 }
            .join(features)
            .join(models)
            .combine(plan)
            .map { name, json, files, record, weights, found ->
                def patients = Staging.read(json)*.patient_id.toSet()
                def slides = found.slides.findAll { entry -> found.patient_of[entry.slide_id] in patients }
                def (manifest, staged) = Plan.staged(slides, work)
                [name, json, files.findAll { file -> found.patient_of[file.baseName] in patients }, manifest, staged, record, weights]
            },
        status,
        Bundle.of(workflow, 'cut_prototypes.py'),
    )
    prototypes = CUT_PROTOTYPES.out.prototypes

    emit:
    atlases // [encoder, folder]
    prototypes // folders
}
