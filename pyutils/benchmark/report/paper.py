"""For a paper: the benchmark's supplementary tables, and its answers to TRIPOD+AI."""

from collections.abc import Iterator

from pyutils.benchmark.report.methods import describe_outputs
from pyutils.benchmark.report.view import Benchmark, Source
from pyutils.display.section import Facts, Handed, Sheet
from pyutils.display.tripod import Item


def sheets(handed: Handed) -> Iterator[Sheet]:
    return handed.sheets(
        verdicts="Each target's verdict, with the tests behind it.",
        training_verdicts="The saved models' verdicts in the cohort that they were fitted on.",
        model_scores="The scores of the verdict's model, by patient and on unseen hospitals.",
        adjusted="What the model predicts of what the controls leave.",
        known="What is already known, the slides, and both together.",
        strata="Scores within hospitals and subgroups.",
        calibration="Calibration, and the accuracy of the calls at the fixed threshold.",
        net_benefit="Net benefit at each probability from which one might act.",
        hazard_ratios="Hazard ratios for one standard deviation of the risk score.",
        at_risk="The numbers at risk in each risk group.",
        learning_curves="Scores after training on fewer patients.",
        carriers="The share of each signal that goes with each measurement.",
        scores="Every score of every encoder and control, in one draw of folds.",
        comparisons="Paired differences between models.",
        classes="The AUC of each of several classes.",
        applied_scores="Each saved model's score, or why it has none.",
        genes="How well each gene is predicted.",
        applied_genes="How well the saved models predict each gene.",
        gene_pathways="The pathways that the predictable genes belong to.",
    )


def answers(benchmark: Benchmark, facts: Facts) -> Iterator[tuple[Item, str]]:
    tables, judged = benchmark.tables, [target for target in benchmark.targets if target.verdict and target.measures]
    if not judged:
        return
    if benchmark.source is Source.FITTED:
        yield Item.TRAINING_AND_EVALUATION, f"Both are from this cohort, split by patient into {facts.folds} folds."
    if benchmark.applied:
        yield Item.UPDATING, "No model was changed or recalibrated for this cohort."
    if not benchmark.audited:
        yield Item.CLASS_IMBALANCE, "No class was weighted or resampled."
    if benchmark.taught:
        yield Item.PREDICTORS, "RNA was used in training only. A prediction needs just the slides."
    if tables.learning_curves:
        yield Item.SAMPLE_SIZE, "The learning curves show how the scores grow with the number of patients."
    yield Item.MISSING_DATA, "A patient with no value of a target or a control is left out of the analyses that need it."
    yield Item.MODEL_OUTPUT, " ".join(["Each model gives a score.", *describe_outputs(benchmark)])
    predicted = sum(target.predicted for target in judged)
    yield Item.PERFORMANCE, f"{predicted:,} of {len(judged):,} targets are predicted. Every score has its 95% interval."
    if tables.calibration:
        yield Item.PERFORMANCE, "Calibration, and the accuracy of any calls, are under “Target by target”."
    if tables.strata:
        yield Item.PERFORMANCE, "Scores by hospital or subgroup are under “Target by target”."
        yield Item.FAIRNESS, "Scores are given by subgroup. Nothing was done to make them equal."
    if falling := sum(target.falls_elsewhere for target in judged):
        yield Item.LIMITATIONS, f"Much weaker in hospitals that the model had not seen: {falling:,} of the targets."
