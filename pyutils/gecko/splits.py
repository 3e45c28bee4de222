"""Who is trained on and who is tested, in each of the splits that the methods are fitted on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.gecko.inputs import GeckoInputs
from pyutils.gecko.tables import GeckoTables, Note, TestedSlide
from pyutils.readers.concepts import class_key
from pyutils.stats.folds import group_folds, patient_folds
from pyutils.tables.parquet import Table
from pyutils.tables.results import Exclusion
from pyutils.task.errors import InputError

FEWEST_PATIENTS = 4


@dataclass(frozen=True)
class SplitSlide:
    slide_id: str
    patient_id: str
    train: bool
    label: str | None  # None for a patient who is in no evaluation


SPLIT = Table("gecko_split", SplitSlide)


@dataclass(frozen=True)
class Split:
    """`scheme` is `evaluation` or `benchmark` for a fold, `all` for the model that is kept, or `applied`."""

    scheme: str
    fold: int
    slides: pd.DataFrame  # by slide: patient_id, train, label
    for_benchmark: bool = False  # whether it holds out one of the benchmark's folds

    @property
    def name(self) -> str:
        return self.scheme if self.is_whole else f"{self.scheme}_{self.fold}"

    @property
    def is_whole(self) -> bool:
        """Whether it is no fold."""
        return self.scheme in ("all", "applied")

    def side(self, *, train: bool) -> pd.DataFrame:
        return self.slides[self.slides["train"] == train]

    def labels(self, *, train: bool) -> pd.Series:
        return self.side(train=train).dropna(subset="label").groupby("patient_id")["label"].first()

    def patients(self, vectors: Mapping[str, np.ndarray], *, train: bool | None = None) -> pd.DataFrame:
        """The mean of each patient's slides, on one side or on both."""
        patient_of = (self.slides if train is None else self.side(train=train))["patient_id"]
        values = np.array([vectors[slide] for slide in patient_of.index], float)
        return pd.DataFrame(values, patient_of.index).groupby(patient_of).mean()

    def means(self, vectors: Mapping[str, np.ndarray], labels: pd.Series, *, train: bool) -> np.ndarray:
        """The same for the patients of the `labels`, in their order."""
        return np.asarray(self.patients(vectors, train=train).loc[labels.index].to_numpy())

    def write(self, folder: Path) -> None:
        stamp = {"scheme": self.scheme, "fold": self.fold, "for_benchmark": self.for_benchmark}
        SPLIT.write(folder / f"{self.name}.parquet", self.slides.sort_index().reset_index(), stamp)


def read_split(path: Path) -> Split:
    stamp = SPLIT.provenance(path)
    return Split(stamp["scheme"], stamp["fold"], SPLIT.frame(path).set_index("slide_id"), stamp["for_benchmark"])


def make_splits(
    inputs: GeckoInputs, slides: pd.DataFrame, *, folds: int, by: str, cohort: pd.DataFrame, benchmark: bool, seed: int
) -> tuple[list[Split], GeckoTables]:
    """And the tables of the `folds`, and of who is left out and why. `by` is `patient`, `site` or `cohort`.

    `slides` has the `patient_id` and `site` of each slide with features, and `cohort` the `fold` and `site` of each of
    the benchmark's patients.
    """
    tables, givers = GeckoTables(exclusions=list(inputs.exclusions)), inputs.example_patients
    tables.exclusions += [
        Exclusion("patient", patient, "training and evaluation", "gave examples of a concept") for patient in givers
    ]
    slides = slides[~slides["patient_id"].isin(givers)].sort_index()
    labels = pd.Series(inputs.labels, dtype=object).reindex(sorted(set(slides["patient_id"]))).dropna()
    if inputs.seen:
        seen = labels.index.intersection(inputs.seen)
        tables.exclusions += [Exclusion("patient", p, "evaluation", "the saved model has seen them") for p in seen]
        split = _split("applied", 0, slides, False, _evaluable(labels.drop(seen), 2, inputs, tables))
        tables.folds += _tested(split)
        return [split], tables
    if slides["patient_id"].nunique() < FEWEST_PATIENTS:
        raise InputError(f"GECKO needs {FEWEST_PATIENTS} patients with features who gave no example. Add patients.")
    tables.notes += _shared_sites(inputs, slides["site"].nunique())

    labels = _evaluable(labels, 2 if inputs.splits or by == "cohort" else folds, inputs, tables)
    splits = {"all": _split("all", 0, slides, True, labels)}
    if len(labels):
        tested_in = _test_folds(inputs, slides, folds, by, cohort, seed)
        splits |= {split.name: split for split in _evaluation(slides, tested_in, labels, tables)}
    if by == "site" and len(labels) and len(splits) < 3:
        raise InputError("--gecko_folds site: too few sites have labelled patients of both classes. Leave it out.")
    fold_of, same_folds = slides["patient_id"].map(cohort["fold"]), by != "site" and not inputs.splits
    for fold in map(int, sorted(fold_of.dropna().unique()) if benchmark else ()):
        # Pretraining sees no label, so one model can serve both.
        shared = splits.get(f"evaluation_{fold}") if same_folds else None
        split = shared or _split("benchmark", fold, slides, fold_of != fold, labels[:0])
        splits[split.name] = replace(split, for_benchmark=True)
    return list(splits.values()), tables


def _split(scheme: str, fold: int, slides: pd.DataFrame, train: bool | pd.Series, labels: pd.Series) -> Split:
    return Split(scheme, fold, slides[["patient_id"]].assign(train=train, label=slides["patient_id"].map(labels)))


def _tested(split: Split) -> Iterator[TestedSlide]:
    for slide, patient, label in split.side(train=False)[["patient_id", "label"]].itertuples():
        yield TestedSlide(patient, slide, split.fold, None if pd.isna(label) else label)


def _evaluable(labels: pd.Series, fewest: int, inputs: GeckoInputs, tables: GeckoTables) -> pd.Series:
    """The labels of the classes that are large enough, or none if that leaves fewer than two."""
    for label, count in labels.value_counts().sort_index().items():
        if count < fewest:
            reason = f"evaluation needs {fewest} patients of a class, and it has {count}"
            tables.notes.append(Note(f"class {label}", "warning", f"{reason}. They count as unlabelled"))
            tables.exclusions += [Exclusion("patient", p, "evaluation", reason) for p in labels.index[labels == label]]
            labels = labels[labels != label]
    if labels.nunique() > 1:
        return labels
    reason = "fewer than two classes have enough new patients" if inputs.labels else "there is no --label"
    tables.notes.append(Note("evaluation", "skipped", reason))
    return labels[:0]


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
    for dealt in (cohort["site"].dropna(), sites[~sites.isin(cohort["site"])]):
        fold_of |= dict(zip(dealt, group_folds(dealt.to_numpy(str), folds=folds, seed=seed), strict=True))
    return slides["site"].map(fold_of).dropna()


def _evaluation(slides: pd.DataFrame, tested_in: pd.Series, labels: pd.Series, tables: GeckoTables) -> list[Split]:
    left_out = slides.index.difference(tested_in.index)
    tables.exclusions += [Exclusion("slide", slide, "evaluation", "it has no site, or no fold") for slide in left_out]
    slides, splits, shared = slides.loc[tested_in.index], [], set()
    for fold in sorted(tested_in.dropna().unique()):
        split = _split("evaluation", int(fold), slides, tested_in != fold, labels)
        shared |= set(split.side(train=True)["patient_id"]) & set(split.side(train=False)["patient_id"])
        if split.labels(train=False).empty or split.labels(train=True).nunique() < 2:
            reason = "it has no labelled patient to test, or fewer than two classes to train on"
            tables.notes.append(Note(f"fold {split.fold}", "skipped", reason))
        else:
            splits.append(split)
            tables.folds += _tested(split)
    if shared:
        reason = f"{len(shared)} patients are on both sides, so every AUC may be too high"
        tables.notes.append(Note("the folds", "warning", reason))
    return splits


def _shared_sites(inputs: GeckoInputs, sites: int) -> Iterator[Note]:
    for label in inputs.classes:
        sources = {row.site for row in inputs.concepts if row.is_example and class_key(row.label) == class_key(label)}
        if sites > 1 and len(sources) == 1 and (site := sources.pop()):
            reason = f"all are from hospital {site}, so its concepts may recognise that hospital's slides"
            yield Note(f"the examples of {label}", "warning", reason)
