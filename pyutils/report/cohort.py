"""What the report shows of the patients, of their targets, and of all that was left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyutils.display.sharing import Safe, each, group_size, only
from pyutils.readers.barcodes import site_of
from pyutils.tables.parquet import stamp_of
from pyutils.tables.results import EXCLUSIONS, KNOWN, PATIENTS, PROGRAMMES, Exclusion, Programme, TargetsStamp

# What is left out under these kinds is no patient's.
IMPERSONAL = ("gene", "programme", "target", "pathway")


@dataclass(frozen=True)
class Excluded:
    """All of one kind that were left out of one thing for one reason."""

    kind: str
    scope: str
    reason: str
    ids: Sequence[str]
    count: int | None  # in `share/`, None for too few

    @property
    def leaves_cohort(self) -> bool:
        return (self.kind, self.scope) == ("patient", "cohort")

    @property
    def without_reason(self) -> tuple[str, str, str]:
        """A reason may quote a file or an id, unless it is the cohort's own."""
        return self.kind, self.scope, self.reason if self.leaves_cohort else ""


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """Numbers and hospitals are those of the included patients, but for the number of `patients` in the inputs."""

    patients: int
    included: int
    slides: int
    with_expression: int
    with_clinical: int
    folds: int
    sites: Sequence[tuple[str, int]]
    is_from_tcga: bool
    programmes: Sequence[Programme]
    classes: Mapping[str, Sequence[str]]
    timed: Sequence[str]
    known: Sequence[str]
    prognostic: Sequence[str]
    exclusions: Sequence[Excluded]


def read_cohort(tables: Path, left_out: Iterable[Exclusion]) -> Cohort:
    """`left_out` is what the analyses left out."""
    patients, targets = PATIENTS.rows(tables / "patients.parquet"), tables / "programmes.parquet"
    included, stamp = [patient for patient in patients if patient.included], PROGRAMMES.stamp(targets, TargetsStamp)
    refused = [Exclusion("patient", row.patient_id, "cohort", row.reason or "") for row in patients if not row.included]
    covariates = tables / "survival_covariates.parquet"
    columns = stamp_of(covariates)["columns"] if covariates.exists() else []
    return Cohort(
        patients=len(patients),
        included=len(included),
        slides=sum(patient.n_slides for patient in included),
        with_expression=sum(patient.has_expression for patient in included),
        with_clinical=sum(patient.has_clinical for patient in included),
        folds=len({patient.fold for patient in included}),
        sites=Counter(patient.site for patient in included if patient.site).most_common(),
        is_from_tcga=any(site_of(patient.patient_id) for patient in included),
        programmes=PROGRAMMES.rows(targets),
        classes=stamp.classes,
        timed=stamp.survival,
        known=list(dict.fromkeys(row.name for row in KNOWN.rows(tables / "known.parquet"))),
        prognostic=list(dict.fromkeys(column.partition("=")[0] for column in columns)),
        exclusions=_grouped([*refused, *left_out, *EXCLUSIONS.rows(tables / "exclusions.parquet")]),
    )


def _grouped(exclusions: Iterable[Exclusion]) -> list[Excluded]:
    groups = defaultdict(list)
    for row in exclusions:
        groups[row.kind, row.scope, row.reason].append(row.id)
    return [Excluded(*key, ids, len(ids)) for key, ids in groups.items()]


def share_cohort(cohort: Cohort) -> Safe:
    scored = {row.target for row in cohort.programmes if row.included}
    return only(
        cohort,
        "patients included slides with_expression with_clinical timed known prognostic",
        sites=[(site, size) for site, size in cohort.sites if group_size(size)],
        programmes=each(cohort.programmes, "target included found missing"),
        # Among more than two, some may be rare. The analyses' tables name the others.
        classes={name: classes for name, classes in cohort.classes.items() if len(classes) == 2 and name in scored},
        exclusions=_counted(cohort.exclusions),
    )


def _counted(exclusions: Iterable[Excluded]) -> list[Excluded]:
    """Patients, slides and samples keep only their number."""
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for group in exclusions:
        groups[group.without_reason] += group.ids
    return [
        Excluded(*key, ids, len(ids)) if key[0] in IMPERSONAL else Excluded(*key, [], group_size(len(ids)))
        for key, ids in groups.items()
    ]
