#!/usr/bin/env nextflow

include { INPUTS } from './subworkflows/inputs'
include { ENCODERS } from './subworkflows/encoders'
include { FEATURES } from './subworkflows/features'
include { BENCHMARK } from './subworkflows/benchmark'
include { BUILD_COHORT } from './modules/build_cohort'
include { REPORT } from './modules/report'

workflow HISTOSIGNAL {
    take:
    options

    main:
    INPUTS(options)
    ENCODERS(INPUTS.out.plan, options)
    FEATURES(INPUTS.out.plan, INPUTS.out.tables, ENCODERS.out.encoders, options)
    BUILD_COHORT(
        INPUTS.out.tables,
        FEATURES.out.status,
        FEATURES.out.measurements,
        [options.benchmark, options.folds, options.seed],
        Bundle.of(workflow, 'build_cohort.py'),
    )
    BENCHMARK(FEATURES.out.features, FEATURES.out.status.map { status, _steps -> status }, BUILD_COHORT.out.cohort, options)
    REPORT(
        INPUTS.out.plan.concat(ENCODERS.out.encoders).toList().map { plan, encoders -> RunRecord.of(workflow, options, plan, encoders) },
        FEATURES.out.status.mix(BUILD_COHORT.out.cohort, BENCHMARK.out.tables).flatten().collect(),
        FEATURES.out.tilings.toList(),
        Bundle.of(workflow, 'write_report.py'),
    )
    REPORT.out.page.subscribe { _page -> log.info("Report: ${options.outdir}/report.html") }
}

workflow {
    if (params.help.toString().toBoolean()) {
        log.info(Parameters.help(workflow))
    }
    else if (params.version.toString().toBoolean()) {
        log.info("histosignal ${workflow.manifest.version}")
    }
    else {
        HISTOSIGNAL(Parameters.checked(workflow, params))
    }
}
