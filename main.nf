#!/usr/bin/env nextflow

include { INPUTS } from './subworkflows/inputs'
include { ENCODERS } from './subworkflows/encoders'
include { TILING } from './subworkflows/tiling'
include { FORECAST } from './subworkflows/forecast'
include { FEATURES } from './subworkflows/features'
include { REPRESENTATIONS } from './subworkflows/representations'
include { ATLAS } from './subworkflows/atlas'
include { GECKO } from './subworkflows/gecko'
include { EXPLANATIONS } from './subworkflows/explanations'
include { BENCHMARK } from './subworkflows/benchmark'
include { EXPORTS } from './subworkflows/exports'
include { BUILD_COHORT } from './modules/build_cohort'
include { REPORT } from './modules/report'

workflow HISTOSIGNAL {
    take:
    options

    main:
    INPUTS(options)
    ENCODERS(INPUTS.out.plan, options)
    TILING(INPUTS.out.plan, INPUTS.out.tables, ENCODERS.out.encoders, options)
    FEATURES(INPUTS.out.plan, INPUTS.out.tables, TILING.out.geometries, TILING.out.tiled, TILING.out.steps, TILING.out.problems, TILING.out.imported, options)
    BUILD_COHORT(
        INPUTS.out.tables,
        FEATURES.out.status,
        FEATURES.out.measurements,
        [options.benchmark, options.folds, options.seed],
        Bundle.of(workflow, 'build_cohort.py'),
    )
    def features = FEATURES.out.features
    // By its content, so that a change to another table pools nothing again.
    def status = FEATURES.out.status.map { table, _steps -> Staging.copy(workflow.workDir, table) }
    def cohort = BUILD_COHORT.out.cohort
    REPRESENTATIONS(features, status, options)
    def pooled = REPRESENTATIONS.out.pooled
    GECKO(pooled, features, status, INPUTS.out.plan, ENCODERS.out.models, INPUTS.out.tables, cohort, options)
    BENCHMARK(pooled.mix(GECKO.out.representations), features, status, cohort, options)
    ATLAS(pooled, features, status, INPUTS.out.plan, ENCODERS.out.encoders, INPUTS.out.tables, cohort, options)
    EXPLANATIONS(GECKO.out.findings, GECKO.out.geometry, TILING.out.tiled, ATLAS.out.atlases)
    EXPORTS(pooled, features, status, cohort, BENCHMARK.out.tables, GECKO.out.findings, options)
    REPORT(
        INPUTS.out.plan
            .concat(ENCODERS.out.encoders)
            .toList()
            .filter { _all -> Problems.none() }
            .map { plan, encoders -> RunRecord.of(workflow, options, plan, encoders) },
        FEATURES.out.status.mix(cohort, BENCHMARK.out.tables).flatten().collect(),
        TILING.out.tiled.map { row -> row[2] }.toList(),
        FEATURES.out.measurements,
        ATLAS.out.atlases.map { _encoder, folder -> folder }.mix(ATLAS.out.prototypes, GECKO.out.findings, EXPLANATIONS.out.pictures).toList(),
        Bundle.of(workflow, 'write_report.py'),
    )
    REPORT.out.page.subscribe { _page -> log.info("Report: ${options.outdir}/report.html") }
}

// --check_only and --download_only.
workflow PREPARE {
    take:
    options

    main:
    INPUTS(options)
    ENCODERS(INPUTS.out.plan, options)
    if (options.check_only) {
        TILING(INPUTS.out.plan, INPUTS.out.tables, ENCODERS.out.encoders, options)
        FORECAST(INPUTS.out.plan, TILING.out.geometries, TILING.out.tiled, TILING.out.problems, TILING.out.imported, options)
    }
}

workflow {
    if (params.help.toString().toBoolean()) {
        log.info(Parameters.help(workflow))
    }
    else if (params.version.toString().toBoolean()) {
        log.info("histosignal ${workflow.manifest.version}")
    }
    else {
        def options = Parameters.checked(workflow, params)
        if (options.check_only || options.download_only) {
            PREPARE(options)
        }
        else {
            HISTOSIGNAL(options)
        }
    }
}
