"""Who gives examples, who is evaluated, and the splits that the methods fan out over."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from pyutils.cohort.samples import Exclusion
from pyutils.gecko.concepts import Concepts, named_concepts, with_examples
from pyutils.gecko.evaluation import Split
from pyutils.gecko.inputs import GeckoInputs
from pyutils.store.anonymous import recognised
from pyutils.tables.concepts import ConceptRow, class_key
from pyutils.tables.parquet import Row
from pyutils.task.errors import InputError

FEWEST_PATIENTS = 4


@dataclass
class Plan:
    splits: list[Split] = field(default_factory=list)
    notes: list[Row] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)

    def note(self, what: str, reason: str, status: str = "warning") -> None:
        self.notes.append({"what": what, "status": status, "reason": reason})

    def tables(self) -> dict[str, list[Row]]:
        folds = [
            row | {"fold": split.fold}
            for split in self.splits
            if split.scheme in ("evaluation", "applied")
            for row in split.side(train=False).reset_index().to_dict("records")
        ]
        return {"folds": folds, "notes": self.notes, "exclusions": [asdict(row) for row in self.exclusions]}


def example_patients(inputs: GeckoInputs) -> list[str]:
    return sorted({row.patient_id for row in inputs.concepts if row.is_example} - {""})


def labels_used(inputs: GeckoInputs) -> int:
    """Each patient who gave examples is one label, and so is each image of no known patient."""
    return len({row.patient_id or row.image for row in inputs.concepts if row.is_example})


def with_example_tiles(
    concepts: Concepts, rows: list[ConceptRow], tiles: Mapping[int, np.ndarray], *, dimensions: int
) -> Concepts:
    """Add the examples that are tiles of the cohort's slides. `tiles` has each by its place among the `rows`."""
    found = []
    for at, (row, number) in enumerate(zip(rows, named_concepts(rows)[1], strict=True)):
        if row.slide_id and number is not None:
            if at not in tiles:
                raise InputError(
                    f"{row.place}: slide '{row.slide_id}' failed, or has no features from the concept encoder. "
                    "Choose another."
                )
            found.append((number, tiles[at]))
    texts = len(concepts.projection) or concepts.text_vectors.shape[1]
    if other := {texts, concepts.examples.shape[1]} - {0, dimensions}:
        raise InputError(
            f"--concepts: the concept encoder's model makes {other.pop()} dimensions, and its features have "
            f"{dimensions}. They are from another encoder: give imported features the name of the one that made them."
        )
    return with_examples(concepts, found)


def make_plan(
    inputs: GeckoInputs,
    slides: pd.DataFrame,
    *,
    folds: int,
    by: str,
    cohort_folds: pd.Series,
    benchmark: bool,
    seed: int,
) -> Plan:
    """`slides` has the `patient_id` and `site` of each slide with features. `by` is `patient`, `site` or `cohort`."""
    plan, givers = Plan(exclusions=list(inputs.exclusions)), example_patients(inputs)
    plan.exclusions += [
        Exclusion("patient", p, "training and evaluation", "gave examples of a concept") for p in givers
    ]
    slides = slides[~slides["patient_id"].isin(givers)].sort_index()
    labels = pd.Series(inputs.labels, dtype=object).reindex(sorted(set(slides["patient_id"]))).dropna()
    if inputs.seen:
        known = labels.index.intersection(sorted(recognised(inputs.seen, labels.index)))
        plan.exclusions += [Exclusion("patient", p, "evaluation", "the saved model has seen them") for p in known]
        plan.splits.append(_split("applied", 0, slides, False, _evaluable(plan, labels.drop(known), 2, inputs)))
        return plan
    if slides["patient_id"].nunique() < FEWEST_PATIENTS:
        raise InputError(f"GECKO needs {FEWEST_PATIENTS} patients with features who gave no example. Add patients.")
    for label, reason in _shared_sites(inputs, slides["site"].nunique()):
        plan.note(f"the examples of {label}", reason)

    labels = _evaluable(plan, labels, 2 if inputs.splits or by == "cohort" else folds, inputs)
    plan.splits.append(_split("all", 0, slides, True, labels))
    if len(labels):
        _add_evaluation(plan, slides, _test_folds(inputs, slides, labels, folds, by, cohort_folds, seed), labels)
    own = slides["patient_id"].map(cohort_folds)
    for fold in sorted(own.dropna().unique()) if benchmark else ():
        plan.splits.append(_split("benchmark", int(fold), slides, own != fold, labels[:0]))
    return plan


def _split(scheme: str, fold: int, slides: pd.DataFrame, train: Any, labels: pd.Series) -> Split:
    return Split(scheme, fold, slides[["patient_id"]].assign(train=train, label=slides["patient_id"].map(labels)))


def _evaluable(plan: Plan, labels: pd.Series, fewest: int, inputs: GeckoInputs) -> pd.Series:
    """The labels of the classes that are large enough, or none if that leaves fewer than two."""
    for label, count in labels.value_counts().sort_index().items():
        if count < fewest:
            reason = f"evaluation needs {fewest} patients of a class, and it has {count}"
            plan.note(f"class {label}", f"{reason}. They count as unlabelled")
            plan.exclusions += [Exclusion("patient", p, "evaluation", reason) for p in labels.index[labels == label]]
            labels = labels[labels != label]
    if labels.nunique() < 2:
        plan.note(
            "evaluation",
            "fewer than two classes have enough new patients" if inputs.labels else "there is no --label",
            "skipped",
        )
    return labels if labels.nunique() > 1 else labels[:0]


def _test_folds(
    inputs: GeckoInputs,
    slides: pd.DataFrame,
    labels: pd.Series,
    folds: int,
    by: str,
    cohort_folds: pd.Series,
    seed: int,
) -> pd.Series:
    """For each slide that takes part, the fold in which it is tested, or NaN if it never is."""
    if inputs.splits:
        return pd.Series(inputs.splits, dtype=float).reindex(slides.index.intersection(list(inputs.splits)))
    if by == "cohort":
        return slides["patient_id"].map(cohort_folds).dropna()
    groups = slides["patient_id" if by == "patient" else "site"].dropna()
    labelled = groups.groupby(slides["patient_id"]).first().reindex(labels.index).dropna()
    if (count := min(folds, labelled.nunique(), labels[labelled.index].value_counts().max())) < 2:
        raise InputError("--gecko_folds site: the labelled patients have fewer than two sites. Add a 'site' column.")
    splitter = (StratifiedKFold if by == "patient" else StratifiedGroupKFold)(count, shuffle=True, random_state=seed)
    dealt = splitter.split(labelled, labels[labelled.index], None if by == "patient" else labelled)
    return groups.map({group: fold for fold, (_, test) in enumerate(dealt) for group in labelled.iloc[test]})


def _add_evaluation(plan: Plan, slides: pd.DataFrame, tested_in: pd.Series, labels: pd.Series) -> None:
    left_out = slides.index.difference(tested_in.index)
    plan.exclusions += [Exclusion("slide", slide, "evaluation", "it has no site, or no fold") for slide in left_out]
    slides, shared = slides.loc[tested_in.index], set()
    for fold in sorted(tested_in.dropna().unique()):
        split = _split("evaluation", int(fold), slides, tested_in != fold, labels)
        shared |= set(split.side(train=True)["patient_id"]) & set(split.side(train=False)["patient_id"])
        if split.labels(train=False).nunique() < 2 or split.labels(train=True).nunique() < 2:
            plan.note(f"fold {split.fold}", "one of its sides has fewer than two classes", "skipped")
        else:
            plan.splits.append(split)
    if shared:
        plan.note(
            "the folds",
            f"{len(shared)} patients are on both sides, so every AUC may be too high",
        )


def _shared_sites(inputs: GeckoInputs, sites: int) -> Iterator[tuple[str, str]]:
    for label in inputs.classes:
        own = {row.site for row in inputs.concepts if row.is_example and class_key(row.label) == class_key(label)}
        if sites > 1 and len(own) == 1 and (site := own.pop()):
            yield label, f"all are from hospital {site}, so its concepts may recognise that hospital's slides"
