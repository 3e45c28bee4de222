"""Everything that one encoder's atlas is built from and tested against."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from pyutils.atlas.inputs import AtlasInputs, stored_atlas_inputs
from pyutils.atlas.settings import FEWEST_CHARTS, Settings
from pyutils.cohort.controls import control_table
from pyutils.cohort.genes import with_expression
from pyutils.cohort.rna_quality import leading_depth
from pyutils.cohort.stored import read_matrix
from pyutils.pooling.patients import read_representation
from pyutils.readers.covariates import one_hot
from pyutils.tables.families import DEPTH
from pyutils.tables.results import CONTROLS, PATIENTS, Patient


@dataclass(frozen=True)
class AtlasStudy:
    """Frames and series are indexed by patient."""

    embeddings: pd.DataFrame
    included: list[str]
    expression: pd.DataFrame | None = None
    sites: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))
    inputs: AtlasInputs = field(default_factory=AtlasInputs)
    controls: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def depth(self) -> pd.Series:
        """The logarithm of reads, or else of genes detected. Empty unless it is known and varies."""
        return leading_depth(self.controls.get(DEPTH, pd.DataFrame()))

    def tested(self, settings: Settings) -> list[str]:
        """Whom a new atlas is built on: those with expression if they fill its charts, so that genes can be tested."""
        cohort = sorted(set(self.included) & set(self.embeddings.index))
        measured = sorted(set(cohort) & set(with_expression(self.expression)))
        return measured if len(measured) >= FEWEST_CHARTS * settings.min_chart else cohort

    @property
    def traits(self) -> dict[str, pd.DataFrame]:
        """By family. Clinical covariates join the clinical table's columns."""
        sites = {"site": one_hot(self.sites.dropna().rename("site"))} if self.sites.nunique() > 1 else {}
        traits = self.controls | sites
        for family, table in self.inputs.traits.items():
            joined = pd.concat([table, traits.get(family)], axis=1)
            traits[family] = joined.loc[:, ~joined.columns.duplicated()]
        return traits


def read_atlas_study(embeddings: pd.DataFrame, *, tables: Path, cohort: Path) -> AtlasStudy:
    patients = PATIENTS.frame(cohort / "patients.parquet").set_index("patient_id")
    controls = CONTROLS.frame(cohort / "controls.parquet")
    return AtlasStudy(
        embeddings,
        list(patients.index[patients["included"]]),
        read_matrix(tables / "expression.parquet"),
        patients["site"],
        stored_atlas_inputs(tables),
        {family: control_table(rows) for family, rows in controls.groupby("family")},
    )


def run_narrowing(
    settings: Settings, representation: Path, tables: Path, cohort: Path, saved: Path | None, out: Path
) -> None:
    """The cohort's tables, with only what the atlas reads. A target that brings further patients then changes none."""
    study = read_atlas_study(read_representation(representation)[0], tables=tables, cohort=cohort)
    tested = set(study.included if saved else study.tested(settings))
    listed = PATIENTS.rows(cohort / "patients.parquet")
    patients = [Patient(patient_id=row.patient_id, included=row.patient_id in tested, site=row.site) for row in listed]
    PATIENTS.write(out / "patients.parquet", patients)
    controls = CONTROLS.frame(cohort / "controls.parquet")
    CONTROLS.write(out / "controls.parquet", controls[controls["patient_id"].isin(tested)])
