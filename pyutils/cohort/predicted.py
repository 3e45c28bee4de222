"""Which column of another tool's predictions predicts each target. Where that is not plain, the user says."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.columns import AS_CLASSES
from pyutils.cohort.predictions import PredictionFiles
from pyutils.cohort.traits import MOST_CLASSES
from pyutils.readers.delimited import column_key
from pyutils.tables.names import MUTATION_CLASSES
from pyutils.task.errors import InputError, examples

RISK = "risk, which is high for an early event (multiply a predicted time by -1)"


def named_targets(predicted_by: Sequence[str]) -> list[str]:
    """The left sides of --predicted_by, as --targets."""
    pairs = (text.rpartition("=") for text in predicted_by)
    return [name + AS_CLASSES * ("*" in column and not set(name) & set(":=")) for name, _, column in pairs]


def match_predictions(
    inputs: Inputs,
    predictions: PredictionFiles,
    truths: Collection[str],
    *,
    targets: Sequence[str],
    predicted_by: Sequence[str],
) -> None:
    """Give `inputs` a column for each target, or `<target>=<class>` for each of several classes.

    A programme that has no column is dropped. `truths` are the columns of `predictions` that predict nothing.
    """
    chosen = {_key(text): text.rpartition("=")[2].strip() for text in predicted_by}
    matcher, columns = (
        _Matcher(predictions, truths, chosen),
        pd.DataFrame() if inputs.columns is None else inputs.columns,
    )
    if stray := chosen.keys() - set(map(column_key, [*inputs.gene_sets, *columns])):
        raise InputError(f"--predicted_by: {examples(sorted(stray))} is no target. Add it to --targets.")
    inputs.gene_sets = {name: genes for name, genes in inputs.gene_sets.items() if matcher.candidates(name)}
    scores = {name: predictions.scores(matcher.column(name, pd.Series())) for name in inputs.gene_sets}
    directed = {_key(text) for text in (*targets, *named_targets(predicted_by)) if "=" in text}
    for name, values in columns.items():
        truth, classes = values.dropna(), inputs.classes.get(name, [])
        timed = inputs.events is not None and name in inputs.events
        if not timed and (of_classes := matcher.of_classes(name, truth, classes)):
            scores |= of_classes
            continue
        column = matcher.column(name, truth, what=RISK if timed else "score")
        if classes and classes != MUTATION_CLASSES and column_key(name) not in directed:
            raise InputError(
                f"{predictions.name}: it is not clear whether '{column}' is high for {classes[0]} or for {classes[1]}. "
                f"Name that class, as in --targets '{name}={classes[1]}'."
            )
        scores[name] = predictions.scores(column)
        if scores[name].sub(truth).abs().max() == 0:
            raise InputError(f"{predictions.name}: '{column}' is the truth itself. {matcher.remedy(name)}")
    if not scores:
        raise InputError(
            f"{predictions.name}: none of its columns is known to predict a target. {matcher.remedy('<truth>')} The "
            "truth may be a column of this table or of --clinical."
        )
    inputs.predictions = pd.DataFrame(scores)


def _key(text: str) -> str:
    return column_key(text.partition("=")[0].strip().removesuffix(AS_CLASSES))


@dataclass(frozen=True)
class _Matcher:
    predictions: PredictionFiles
    truths: Collection[str]
    chosen: dict[str, str]  # by the target's key: a column, or for classes a pattern

    @property
    def numeric(self) -> list[str]:
        return [
            name for name in self.predictions.cells if name not in self.truths and self.predictions.is_numeric(name)
        ]

    def remedy(self, target: str, what: str = "score", column: str = "<column>") -> str:
        return (
            f"Name the column of the {what}, as in --predicted_by '{target}={column}'. These hold numbers: "
            f"{examples(self.numeric, 12) or 'none'}."
        )

    def candidates(self, target: str) -> list[str]:
        if column := self.chosen.get(column_key(target)):
            if not (named := [column] if column in self.predictions.cells else self.predictions.find(column)):
                raise InputError(f"{self.predictions.name} has no column '{column}'. {self.remedy(target)}")
            return named
        return self.predictions.plain(target) + [
            name for name in self.predictions.find(target) if name not in self.truths
        ]

    def column(self, target: str, truth: pd.Series, *, what: str = "score") -> str:
        candidates = self.candidates(target)
        scores = [name for name in candidates if not self._holds_calls(target, name, truth)]
        if len(scores) == 1:
            return scores[0]
        if scores:
            problem = f"{examples(scores)} could each predict '{target}'"
        elif candidates:
            problem = f"'{candidates[0]}' holds only the classes of '{target}', and scores would rank patients better"
        else:
            problem = f"no column predicts '{target}'"
        raise InputError(f"{self.predictions.name}: {problem}. {self.remedy(target, what)}")

    def of_classes(self, target: str, truth: pd.Series, classes: Sequence[str]) -> dict[str, pd.Series]:
        """Empty if one column may predict the target."""
        classes = classes or ([f"{value:g}" for value in sorted(set(truth))] if truth.nunique() == 2 else [])
        pattern = self.chosen.get(column_key(target), f"{target}_*")
        columns = self.predictions.by_class(pattern, classes) if "*" in pattern else {}
        columns = {label: name for label, name in columns.items() if not self._holds_calls(target, name, pd.Series())}
        if len(classes) == 2 and columns:
            low, high = classes
            return {
                target: self.predictions.scores(columns[high])
                if high in columns
                else -self.predictions.scores(columns[low])
            }
        if len(classes) > 2 and (absent := [label for label in classes if label not in columns]):
            remedy = self.remedy(target, "score of each, with * for the class", "prob_*")
            raise InputError(
                f"{self.predictions.name}: no column predicts class {examples(absent)} of '{target}'. {remedy}"
            )
        return {f"{target}={label}": self.predictions.scores(name) for label, name in columns.items()}

    def _holds_calls(self, target: str, column: str, truth: pd.Series) -> bool:
        """Whether a column that the user did not name has only classes, beside others that could be the scores."""
        values = set(self.predictions.numbers(column).dropna())
        few = len(values) <= 2 or (truth.nunique() <= MOST_CLASSES and values <= set(truth))
        finer = (name for name in self.numeric if self.predictions.cells[name].nunique() > len(values))
        return few and column_key(target) not in self.chosen and any(finer)
