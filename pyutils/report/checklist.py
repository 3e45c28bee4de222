"""The items of TRIPOD+AI, each answered from the run as far as it can be, and the rest marked for the author."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pyutils.display.references import listed, titled
from pyutils.display.tripod import Item
from pyutils.report.cohort import Cohort
from pyutils.report.methods import describe_patients, describe_tiles, pretraining_notes
from pyutils.report.record import RunRecord
from pyutils.report.slides import Slides

HEADINGS = ("Item", "What it asks for", "From this run", "For the author")
MOST_NAMED = 10


class Answer(NamedTuple):
    item: str
    asks: str
    from_run: str
    for_author: str


def checklist(run: RunRecord, cohort: Cohort, slides: Slides, of_analyses: Iterable[tuple[Item, str]]) -> list[Answer]:
    """It is in `share/` too, so an answer names no patient or file."""
    sentences, answers = [*_answers(run, cohort, slides), *of_analyses], []
    for number, item in enumerate(Item, 1):
        from_run = " ".join(sentence for answered, sentence in sentences if answered is item)
        for_author = item.for_author or ("" if from_run else "Describe it, or say that it does not apply.")
        answers.append(Answer(f"{number}. {item.topic}", f"{item.asks}.", from_run, for_author))
    return answers


def _answers(run: RunRecord, cohort: Cohort, slides: Slides) -> Iterator[tuple[Item, str]]:
    if run.parameters["apply"]:
        yield Item.OBJECTIVES, "Models that were built on another cohort are tested on this one."
        yield Item.TRAINING_AND_EVALUATION, "Table 1 has the training cohort beside this one, as far as it was saved."
    elif run.parameters["predictions"]:
        yield Item.OBJECTIVES, "Another tool's predictions are tested. How that tool built its model is not known here."
    else:
        yield Item.OBJECTIVES, "Models are built and tested within one cohort, so this is no external validation."
        yield Item.SPECIFICATION, "models/ holds what --apply needs. It is data about patients."
    if run.parameters["simulate_patients"]:
        yield Item.DATA, "All data were simulated."
    elif cohort.is_from_tcga:
        yield Item.DATA, "Some or all of the patients are from TCGA."
    yield Item.PARTICIPANTS, describe_patients(cohort)
    if run.encoders:
        yield Item.PREPARATION, " ".join(describe_tiles(run, slides))
    if run.expression_scale:
        yield Item.PREPARATION, f"Expression was read as {run.expression_scale}."
    if targets := [row.target for row in cohort.programmes if row.included]:
        yield Item.OUTCOME, f"The targets are {_some(targets)}. The section on the cohort says what each is made from."
    encoders = [encoder.name for encoder in (*run.encoders, *run.slide_encoders) if not encoder.variant_of]
    if names := [titled(name) for name in (*encoders, *run.imported)]:
        yield Item.PREDICTORS, f"The slides' features are from {listed(names)}."
    if cohort.known:
        yield Item.PREDICTORS, f"Taken as already known: {_some(cohort.known)}."
    yield Item.SAMPLE_SIZE, f"The study has all {cohort.included:,} usable patients of the inputs."
    yield Item.MISSING_DATA, "Table 1 counts the missing values, and “Left out” says what was dropped for them."
    yield Item.ANALYSIS, "The methods describe it, in this run's settings."
    version = run.versions["histosignal"]
    yield Item.OPEN_SCIENCE, f"The code is histosignal {version}. pipeline_info/ has every parameter and version."
    yield Item.FLOW, "See the diagram under “Left out”, and Table 1."
    yield Item.DEVELOPMENT, "Table 1 has the missing values of each target, and the size of each class."
    yield from ((Item.LIMITATIONS, note) for note in pretraining_notes(run, cohort))


def _some(names: Sequence[str]) -> str:
    rest = len(names) - MOST_NAMED
    return listed([*names[:MOST_NAMED], *[f"{rest:,} more"] * (rest > 0)])
