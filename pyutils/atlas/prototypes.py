"""The tiles that stand for each chart: the central one of each patient who is near its centroid."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pyutils.atlas.tables import PROTOTYPES
from pyutils.tables.pictures import CUTS, Picture

PATIENTS_PER_CHART = 5


def prototype_pictures(atlas: Path) -> list[Picture]:
    """To cut, for the folder of an atlas's tables."""
    central = _central_patients(atlas).itertuples()
    return [Picture(f"{row.chart}-{row.rank}.jpg", row.patient_id, quality=90) for row in central]


def join_prototypes(atlas: Path, parts: Sequence[Path], out: Path) -> None:
    """From the folders in which several tasks cut those."""
    tables = [part / "cuts.parquet" for part in parts]
    prototypes = _central_patients(atlas).merge(pd.concat(map(CUTS.frame, tables)), on="patient_id")
    PROTOTYPES.write(out / "prototypes.parquet", prototypes, CUTS.provenance(tables[0]))
    for picture in (picture for part in parts for picture in part.glob("*.jpg")):
        shutil.copy(picture, out)


def _central_patients(atlas: Path) -> pd.DataFrame:
    table = pd.read_parquet(atlas / "patients.parquet", columns=["patient_id", "chart", "distance", "in_atlas"])
    table = table[table["in_atlas"]] if table["in_atlas"].any() else table
    nearest = table.sort_values(["chart", "distance", "patient_id"]).groupby("chart").head(PATIENTS_PER_CHART)
    return nearest.assign(rank=nearest.groupby("chart").cumcount() + 1)
