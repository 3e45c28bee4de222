#!/usr/bin/env nextflow

include { INPUTS } from './subworkflows/inputs'
include { ENCODERS } from './subworkflows/encoders'
include { TILING } from './subworkflows/tiling'
include { FORECAST } from './subworkflows/forecast'
include { FEATURES } from './subworkflows/features'
include { REPRESENTATIONS } from './subworkflows/representations'
include { TISSUES } from './subworkflows/tissues'
include { GECKO } from './subworkflows/gecko'
include { BENCHMARK } from './subworkflows/benchmark'
include { SPATIAL } from './subworkflows/spatial'
include { ATLAS } from './subworkflows/atlas'
include { TILES } from './subworkflows/tiles'
include { PICTURES } from './subworkflows/pictures'
include { HANDOVER } from './subworkflows/handover'
include { PUBLISHING } from './subworkflows/publishing'
include { BUILD_COHORT } from './modules/build_cohort'
include { REPORT } from './modules/report'

workflow HISTOSIGNAL {
    take:
    request

    main:
    def options = request.parameters
    def folders = new Folders(workflow, options)
    def window = new Window()
    def progress = new Progress()
    INPUTS(request, folders)
    ENCODERS(INPUTS.out.plan, folders, options)
    def plan = ENCODERS.out.plan
    TILING(plan, INPUTS.out.tables, folders, window, progress, options)
    FEATURES(plan, INPUTS.out.tables, [tiled: TILING.out.tiled, imported: TILING.out.imported, fetched: TILING.out.fetched, steps: TILING.out.steps, measured: TILING.out.measured, sound: TILING.out.sound], folders, progress)
    REPRESENTATIONS(plan, INPUTS.out.tables, FEATURES.out.features, FEATURES.out.status)
    REPRESENTATIONS.out.batches.mix(FEATURES.out.fruitless).subscribe { meta, _files -> window.done(meta.batch) }
    def means = REPRESENTATIONS.out.pooled.filter { meta, _file -> meta.pooling == 'mean' }.map { _meta, file -> file }.toSortedList()
    BUILD_COHORT(plan.map { jobs -> Staging.json(workflow.workDir, 'job.json', jobs.settling) }, INPUTS.out.tables, FEATURES.out.slides, FEATURES.out.measurements, means, Bundle.of(workflow, 'build_cohort.py'))

    // The channels that every analysis starts from. Each is described where it is emitted.
    def study = [
        plan: plan, tables: INPUTS.out.tables, cohort: BUILD_COHORT.out.cohort, tiled: TILING.out.grids, albums: TILING.out.albums,
        features: FEATURES.out.features, status: FEATURES.out.status, slides: FEATURES.out.slides, measurements: FEATURES.out.measurements,
        reduced: REPRESENTATIONS.out.reduced, pooled: REPRESENTATIONS.out.pooled, warnings: REPRESENTATIONS.out.warnings,
    ]
    TISSUES(study)
    GECKO(study, TISSUES.out.type_means)
    BENCHMARK(study, TISSUES.out.pooled, GECKO.out.representations, folders)
    SPATIAL(study)
    ATLAS(study)
    TILES(study, [typed: TISSUES.out.typed, looks: TISSUES.out.looks, gallery: TISSUES.out.gallery], [models: BENCHMARK.out.models, scores: BENCHMARK.out.scores], GECKO.out.attention)
    PICTURES(study, TILES.out.wanted.mix(ATLAS.out.wanted, GECKO.out.wanted))
    HANDOVER(study, BENCHMARK.out.report.mix(TISSUES.out.report, TILES.out.report, SPATIAL.out.report, ATLAS.out.report, GECKO.out.report, PICTURES.out.report))
    REPORT(HANDOVER.out.record, HANDOVER.out.tables, HANDOVER.out.tilings, study.measurements, HANDOVER.out.named, folders.memo, Bundle.of(workflow, 'write_report.py'))

    def results = REPORT.out.results
        .mix(INPUTS.out.results, FEATURES.out.results, REPRESENTATIONS.out.results, BUILD_COHORT.out.results)
        .mix(TISSUES.out.results, TILES.out.results, GECKO.out.results, BENCHMARK.out.results, ATLAS.out.results, PICTURES.out.results)
        .toList()
        .map { all -> [results: all, problems: [], message: "Report: ${options.outdir}/report.html"] }
    def complete = results.combine(REPORT.out.page).map { end, _page -> end }
    PUBLISHING(complete.mix(TILING.out.ended, FEATURES.out.ended), plan, folders)
}

// --check_only and --download_only.
workflow PREPARE {
    take:
    request

    main:
    def options = request.parameters
    def folders = new Folders(workflow, options)
    INPUTS(request, folders)
    ENCODERS(INPUTS.out.plan, folders, options)
    if (options.check_only) {
        TILING(ENCODERS.out.plan, INPUTS.out.tables, folders, new Window(), new Progress(), options)
        FORECAST(ENCODERS.out.plan, [tiled: TILING.out.tiled, imported: TILING.out.imported, fetched: TILING.out.fetched, sound: TILING.out.sound])
        PUBLISHING(TILING.out.ended.combine(FORECAST.out.forecast.ifEmpty('')).map { end, text -> end + [message: text] }, ENCODERS.out.plan, folders)
    }
}

workflow {
    if (params.help.toString().toBoolean() || params.help_all.toString().toBoolean()) {
        log.info(Parameters.help(workflow, params.help_all.toString().toBoolean()))
    }
    else if (params.version.toString().toBoolean()) {
        log.info("histosignal ${workflow.manifest.version}")
    }
    else {
        def request = Parameters.checked(workflow, params)
        if (request.parameters.check_only || request.parameters.download_only) {
            PREPARE(request)
        }
        else {
            HISTOSIGNAL(request)
        }
    }
}
