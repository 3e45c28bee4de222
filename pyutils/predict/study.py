"""What every model of the benchmark shares: patients, folds, targets, controls and settings."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.cohort.controls import BUILT_IN, control_table
from pyutils.cohort.ordinal import in_order
from pyutils.cohort.stored import read_known_table, read_matrix
from pyutils.predict.endpoints import Classes, Endpoint, Survival
from pyutils.predict.settings import MANY_TARGETS, Scoring
from pyutils.predict.teacher import Teacher
from pyutils.slides.accuracy import RELIABILITY
from pyutils.tables.families import DEPTH, KNOWN
from pyutils.tables.parquet import Provenance
from pyutils.tables.results import CONTROLS, PATIENTS, TARGETS, KnownStamp, TargetsStamp
from pyutils.tables.results import KNOWN as KNOWN_VALUES


@dataclass(frozen=True)
class Study(Scoring):
    """Every frame and series is indexed by patient. A patient who lacks a site or a control has no row in it."""

    targets: pd.DataFrame
    folds: pd.Series
    sites: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))
    controls: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    threads: int = 1
    provenance: Provenance = field(default_factory=dict)  # for the stamps of its tables
    genes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of the targets that are made from the RNA
    clinical_targets: Collection[str] = ()  # the others
    reliability: Mapping[str, float] = field(default_factory=dict)  # of the families with built-in columns
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of targets whose values are positions in these
    events: Mapping[str, pd.Series] = field(default_factory=dict)  # of targets whose values are times
    prognostic: pd.DataFrame = field(default_factory=pd.DataFrame)  # the clinical covariates of survival
    all_targets: int = 0  # how many the whole study has, if this is a part of it
    known: pd.DataFrame = field(default_factory=pd.DataFrame)  # text for classes, and numbers otherwise
    known_for: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by target, if it has only some of those
    restated: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by target, those that only say the same
    twins: Sequence[Sequence[str]] = ()  # pairs of patients who must share a fold
    fixed_folds: bool = False  # whether the user gave them
    audited: pd.DataFrame = field(default_factory=pd.DataFrame)  # another tool's predictions
    teacher: Teacher | None = None
    is_further: bool = False

    @property
    def has_many_targets(self) -> bool:
        return max(self.all_targets, self.targets.shape[1]) > MANY_TARGETS

    @property
    def stops_early(self) -> bool:
        """Whether a test ends once it cannot be significant. An embedding's own goes on, as in the paper."""
        return self.is_further or self.has_many_targets

    @property
    def further(self) -> "Study":
        """The study as the controls, the comparisons and the held-out sites see it."""
        return replace(self, permutations=self.further_permutations or self.permutations, is_further=True)

    def only(self, targets: Sequence[str]) -> "Study":
        """With some of the targets, each of which gets the results that it has among all."""
        events = {name: flags for name, flags in self.events.items() if name in targets}
        return replace(
            self,
            targets=self.targets[list(targets)],
            events=events,
            all_targets=self.all_targets or self.targets.shape[1],
        )

    def known_of(self, target: str) -> list[str]:
        usable = self.known_for.get(target, self.known.columns)
        return [name for name in self.known if name in usable and name not in self.restated.get(target, ())]

    def known_table(self, target: str) -> pd.DataFrame:
        """Of the patients who have all of it. Survival has its covariates too, and stage and grade in their order."""
        known = self.known[self.known_of(target)]
        if target in self.events:
            further = [name for name in self.prognostic if name.partition("=")[0] not in known]
            parts = [*(in_order(values).to_frame() for _, values in known.items()), self.prognostic[further]]
            known = pd.concat(parts, axis=1).sort_index()
        return known.dropna()

    def known_names(self, target: str) -> list[str]:
        """The variables of that table. A covariate of classes has a column for each."""
        return list(dict.fromkeys(name.partition("=")[0] for name in self.known_table(target)))

    def knowing(self, target: str) -> "Study":
        """With what is known for this target as one more control."""
        if (known := self.known_table(target)).empty:
            return self
        return replace(self, controls={**self.controls, KNOWN: pd.get_dummies(known, dtype=float)})

    def by_known(self) -> Iterator["Study"]:
        """Its parts, in each of which the same is known for every target."""
        groups = defaultdict(list)
        for target in self.targets:
            groups[tuple(self.known_of(target)), target in self.events].append(target)
        return (self.only(targets).knowing(targets[0]) for targets in groups.values())

    def endpoint(self, target: str, patients: Sequence[str], sites: np.ndarray | None = None) -> Endpoint:
        """Given the patients' `sites`, survival has a baseline for each."""
        values = rows_of(self.targets[target], patients)
        if target in self.events:
            return Survival(values, rows_of(self.events[target], patients).astype(bool), sites)
        return Classes(values, self.classes[target]) if len(self.classes.get(target, ())) > 2 else Endpoint(values)

    def endpoints(
        self, targets: Sequence[str], patients: Sequence[str], sites: np.ndarray | None = None
    ) -> dict[str, Endpoint]:
        """For models to learn from. Any teacher helps with the targets that are not made from the RNA."""
        endpoints = {target: self.endpoint(target, patients, sites) for target in targets}
        pupils = {target: endpoint for target, endpoint in endpoints.items() if target in self.clinical_targets}
        return endpoints | (self.teacher.teaching(pupils, patients) if self.teacher else {})

    def class_names(self, target: str, patients: Sequence[str]) -> Sequence[str]:
        """From the lowest. The classes of a number are the values that those patients have."""
        values = np.unique(self.targets[target].reindex(patients).dropna())
        return self.classes.get(target) or [f"{value:g}" for value in values]

    def patients(self, target: str, *tables: pd.DataFrame | pd.Series) -> list[str]:
        """In order, those who have a fold, this target, and a row in each of the tables."""
        measured = compress(_ids(self.targets), self.targets[target].notna().to_numpy())
        return sorted(set(_ids(self.folds)).intersection(measured, *map(_ids, tables)))

    def controls_of(self, target: str) -> list[str]:
        """The families that control something for this target: those that differ among its patients."""
        return [
            family
            for family, values in self.controls.items()
            if not (family == DEPTH and target in self.clinical_targets)
            and varies(rows_of(values, self.patients(target, values)))
        ]


def _ids(table: pd.DataFrame | pd.Series) -> list[str]:
    return list(table.index.to_numpy(object))


def rows_of(table: pd.DataFrame | pd.Series, patients: Sequence[str]) -> np.ndarray:
    """Those patients' numbers. It is many times quicker than `.loc` with a list of text."""
    position = {patient: at for at, patient in enumerate(_ids(table))}
    return np.asarray(table.to_numpy()[[position[patient] for patient in patients]], float)


def varies(values: np.ndarray) -> bool:
    return bool(len(values) and (np.fmax.reduce(values) > np.fmin.reduce(values)).any())


def read_study(cohort: Path, scoring: Scoring, *, threads: int = 1) -> Study:
    patients = PATIENTS.frame(cohort / "patients.parquet").set_index("patient_id").query("included")
    controls, reliability = {}, {}
    for family, rows in CONTROLS.frame(cohort / "controls.parquet").groupby("family"):
        parts = {source: control_table(part) for source, part in rows.groupby("source")}
        controls[family] = pd.concat(parts, axis=1, join="inner")
        if family in RELIABILITY and BUILT_IN in parts:
            built_in = parts[BUILT_IN].shape[1] / controls[family].shape[1]
            reliability[family] = built_in * RELIABILITY[family] + (1 - built_in) * scoring.stated_reliability
    targets, meaning = TARGETS.frame(path := cohort / "targets.parquet"), TARGETS.stamp(path, TargetsStamp)
    timed = targets.dropna(subset="event").set_index("patient_id")
    settled = KNOWN_VALUES.stamp(cohort / "known.parquet", KnownStamp)
    prognostic, audited = (read_matrix(cohort / f"{name}.parquet") for name in ("survival_covariates", "audited"))
    sketch = read_matrix(cohort / "rna_sketch.parquet") if scoring.rna_teacher else None
    return Study(
        targets.pivot(index="patient_id", columns="target", values="value"),
        patients["fold"].astype(int),
        patients["site"].dropna(),
        controls,
        threads=threads,
        provenance=asdict(meaning) | asdict(scoring),
        genes=meaning.genes,
        clinical_targets=sorted(set(targets["target"]) - set(meaning.genes)),
        reliability=reliability,
        classes=meaning.classes,
        events={target: rows["event"] for target, rows in timed.groupby("target")},
        prognostic=pd.DataFrame() if prognostic is None else prognostic.dropna(),
        known=read_known_table(cohort / "known.parquet"),
        known_for=settled.known_for,
        restated=settled.restated,
        twins=settled.twins,
        fixed_folds=settled.fixed_folds,
        audited=pd.DataFrame() if audited is None else audited,
        teacher=None if sketch is None else Teacher(sketch),
        **asdict(scoring),
    )
