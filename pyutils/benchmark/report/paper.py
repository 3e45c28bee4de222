"""The benchmark's supplementary tables, and its answers to the items of TRIPOD+AI."""

from collections.abc import Iterator

from pyutils.display.section import Facts, Handed, Sheet
from pyutils.display.tripod import Item
from pyutils.tables.parquet import Row


def sheets(handed: Handed) -> Iterator[Sheet]:
    return handed.sheets(
        verdicts="Each target's verdict.",
        model_scores="The scores of each target's model.",
        applied_scores="The scores of the saved models in this cohort.",
        calibration="How well the probabilities are calibrated.",
        net_benefit="The net benefit at each threshold.",
        added_value="What the slides add to the clinical model.",
        strata="Scores by hospital and by subgroup.",
        hazard_ratios="Hazard ratios for each standard deviation of the score.",
        learning_curve="Scores with fewer training patients.",
        adjusted="What the model predicts of what the controls leave.",
        carriers="The measurements that each prediction goes with.",
        scores="The scores of every encoder and control.",
        genes="The score of each gene.",
    )


def answers(benchmark: Row, facts: Facts) -> Iterator[tuple[Item, str]]:
    if not benchmark["scored"]:
        return
    yield Item.PERFORMANCE, "The first section has each target's score and its interval."
    if not benchmark["audited"]:
        yield Item.CLASS_IMBALANCE, "Classes were neither weighted nor resampled."
    if facts.applied:
        yield Item.UPDATING, "Nothing was fitted again."
