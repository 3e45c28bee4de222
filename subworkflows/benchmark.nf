include { SCORE } from '../modules/score'
include { COMBINE_SCORES } from '../modules/combine_scores'

workflow BENCHMARK {
    take:
    representations // [name, file]
    patients
    targets // empty if the benchmark is not to run
    options

    main:
    SCORE(
        representations.combine(patients).combine(targets),
        [options.permutations, options.pca_components ?: 0, options.seed],
        Bundle.of(workflow, 'score_representation.py'),
    )
    COMBINE_SCORES(SCORE.out.scores.collect(), Bundle.of(workflow, 'combine_scores.py'))
    tables = COMBINE_SCORES.out.tables

    emit:
    tables
}
