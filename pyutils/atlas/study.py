"""Everything that one encoder's atlas is built from and tested against."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from pyutils.atlas.inputs import AtlasInputs, stored_atlas_inputs
from pyutils.cohort.controls import control_table
from pyutils.cohort.rna_quality import leading_depth
from pyutils.cohort.stored import read_matrix
from pyutils.readers.covariates import one_hot
from pyutils.tables.families import DEPTH
from pyutils.tables.results import CONTROLS, PATIENTS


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
