"""Who gives examples, who is evaluated, and the splits that the methods fan out over."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pyutils.cohort.samples import Exclusion
from pyutils.gecko.concepts import Concepts, named_concepts, with_examples
from pyutils.gecko.evaluation import Split
from pyutils.gecko.inputs import GeckoInputs
from pyutils.readers.concepts import ConceptRow, class_key
from pyutils.stats.folds import group_folds, patient_folds
from pyutils.tables.parquet import Row
from pyutils.task.errors import InputError, examples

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
    return len({row.patient_id or row.image for row in inputs.concepts if row.is_example} - {""})


def with_example_tiles(
    concepts: Concepts,
    rows: list[ConceptRow],
    tiles: Mapping[int, np.ndarray],
    *,
    dimensions: int,
    types: Mapping[str, np.ndarray] | None = None,
) -> Concepts:
    """Add the examples that are tiles of the cohort's slides. `tiles` has each by its place among the `rows`.

    `types` has the cohort's mean tile of each tissue type.
    """
    found, by_key = [], {class_key(name): tile for name, tile in (types or {}).items()}
    for at, (row, number) in enumerate(zip(rows, named_concepts(rows)[1], strict=True)):
        if row.tissue_type and number is not None:
            if class_key(row.tissue_type) not in by_key:
                raise InputError(
                    f"{row.place}: no tile has the tissue type '{row.tissue_type}'. "
                    f"This run's types are: {examples(list(types or ()), 20) or 'none'}."
                )
            found.append((number, by_key[class_key(row.tissue_type)][None]))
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
    cohort: pd.DataFrame,
    benchmark: bool,
    seed: int,
) -> Plan:
    """`slides` has the `patient_id` and `site` of each slide with features. `by` is `patient`, `site` or `cohort`.

    `cohort` has the `fold` and `site` of each of the benchmark's patients.
    """
    plan, givers = Plan(exclusions=list(inputs.exclusions)), example_patients(inputs)
    plan.exclusions += [
        Exclusion("patient", p, "training and evaluation", "gave examples of a concept") for p in givers
    ]
    slides = slides[~slides["patient_id"].isin(givers)].sort_index()
    labels = pd.Series(inputs.labels, dtype=object).reindex(sorted(set(slides["patient_id"]))).dropna()
    if inputs.seen:
        known = labels.index.intersection(inputs.seen)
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
        _add_evaluation(plan, slides, _test_folds(inputs, slides, folds, by, cohort, seed), labels)
    if by == "site" and len(labels) and len(plan.splits) < 3:
        raise InputError("--gecko_folds site: too few sites have labelled patients of both classes. Leave it out.")
    own, same_folds = slides["patient_id"].map(cohort["fold"]), by != "site" and not inputs.splits
    for fold in map(int, sorted(own.dropna().unique()) if benchmark else ()):
        # Pretraining sees no label, so one model can serve both.
        if same_folds and (name := f"evaluation_{fold}") in (names := [split.name for split in plan.splits]):
            plan.splits[names.index(name)] = replace(plan.splits[names.index(name)], for_benchmark=True)
        else:
            plan.splits.append(replace(_split("benchmark", fold, slides, own != fold, labels[:0]), for_benchmark=True))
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
    inputs: GeckoInputs, slides: pd.DataFrame, folds: int, by: str, cohort: pd.DataFrame, seed: int
) -> pd.Series:
    """For each slide that takes part, the fold in which it is tested, or NaN if it never is.

    They are the benchmark's folds. Patients and sites that it does not have are dealt in the same way.
    """
    if inputs.splits:
        return pd.Series(inputs.splits, dtype=float).reindex(slides.index.intersection(list(inputs.splits)))
    if by != "site":
        others = set(slides["patient_id"]).difference(cohort.index) if by == "patient" else set()
        return (
            slides["patient_id"].map(patient_folds(others, folds=folds, seed=seed) | cohort["fold"].to_dict()).dropna()
        )
    fold_of: dict[str, int] = {}
    sites = slides.groupby("patient_id")["site"].first().dropna()
    for own in (cohort["site"].dropna(), sites[~sites.isin(cohort["site"])]):
        fold_of |= dict(zip(own, group_folds(own.to_numpy(str), folds=folds, seed=seed), strict=True))
    return slides["site"].map(fold_of).dropna()


def _add_evaluation(plan: Plan, slides: pd.DataFrame, tested_in: pd.Series, labels: pd.Series) -> None:
    left_out = slides.index.difference(tested_in.index)
    plan.exclusions += [Exclusion("slide", slide, "evaluation", "it has no site, or no fold") for slide in left_out]
    slides, shared = slides.loc[tested_in.index], set()
    for fold in sorted(tested_in.dropna().unique()):
        split = _split("evaluation", int(fold), slides, tested_in != fold, labels)
        shared |= set(split.side(train=True)["patient_id"]) & set(split.side(train=False)["patient_id"])
        if split.labels(train=False).empty or split.labels(train=True).nunique() < 2:
            plan.note(
                f"fold {split.fold}",
                "it has no labelled patient to test, or fewer than two classes to train on",
                "skipped",
            )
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
