include { CUT_TILES } from '../modules/cut_tiles'

// The pictures of tiles that the analyses ask for, in batches of patients. Only the slides that they need are staged.
workflow PICTURES {
    take:
    study // see main.nf
    // [meta: the analysis and name for the report, the folder, any owner and any encoder whose rollout is wanted;
    // see Picture in pyutils/tables/pictures.py; any grids or features]
    wanted

    main:
    def work = workflow.workDir
    def batches = wanted.combine(study.plan).combine(study.albums).flatMap { meta, json, files, plan, albums ->
        def tilesOf = files.collectEntries { file -> [file.baseName, file] }
        def model = meta.rollout ? [Staging.json(work, 'encoder.json', plan.records[meta.rollout]), plan.weights[meta.rollout]] : [[], []]
        Staging.read(json).groupBy { picture -> plan.patients[picture.patient_id]?.batch }.findAll { batch, _pictures -> batch }.collect { batch, pictures ->
            def slides = pictures.collectMany { picture -> plan.patients[picture.patient_id].slides.findAll { slide -> !picture.slide_id || slide.slide_id == picture.slide_id } }.unique()
            [meta + [batch: batch], Staging.json(work, 'wanted.json', pictures), slides.collect { slide -> tilesOf[slide.slide_id] }.findAll()] + Staging.shown(work, slides, albums) + model
        }
    }
    CUT_TILES(batches, study.status, Bundle.of(workflow, 'cut_tiles.py'))
    report = CUT_TILES.out.pictures.map { meta, folder -> [[owner: meta.batch] + meta.subMap('analysis', 'name', 'owner', 'batch'), folder] }
    // The report joins an owner's parts, and writes those into the results itself.
    results = CUT_TILES.out.results.filter { meta, _folder -> !meta.owner }.map { _meta, folder -> folder }

    emit:
    report
    results
}
