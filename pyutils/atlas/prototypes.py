"""The tiles that stand for each chart."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pyutils.atlas.tables import PROTOTYPES
from pyutils.pooling.methods import read_tiles
from pyutils.tables.parquet import Row

PATIENTS_PER_CHART = 5


@dataclass(frozen=True)
class Central:
    chart: str
    rank: int
    patient_id: str


def central_patients(patients: Sequence[Row]) -> list[Row]:
    """`chart`, `rank` and `patient_id` of those nearest each centroid, from the rows of the `patients` table."""
    table = pd.DataFrame(patients, columns=["patient_id", "chart", "distance", "in_atlas"])
    table = table[table["in_atlas"]] if table["in_atlas"].any() else table
    nearest = table.sort_values(["chart", "distance", "patient_id"]).groupby("chart").head(PATIENTS_PER_CHART)
    ranked = nearest.assign(rank=nearest.groupby("chart").cumcount() + 1)
    return list(ranked[["chart", "rank", "patient_id"]].to_dict("records"))


def central_tile(files: Mapping[str, Path]) -> Row:
    """`slide_id`, `x` and `y` of the tile nearest the mean of one patient's slides."""
    slides = {slide: read_tiles(path) for slide, path in sorted(files.items())}
    mean = np.mean([tiles.embeddings.mean(axis=0, dtype=float) for tiles in slides.values()], axis=0)
    distances = {slide: np.linalg.norm(tiles.embeddings - mean, axis=1) for slide, tiles in slides.items()}
    slide = min(distances, key=lambda slide: distances[slide].min())
    x, y = slides[slide].positions()[distances[slide].argmin()].tolist()
    return {"slide_id": slide, "x": x, "y": y}


def join_prototypes(parts: Sequence[Path], out: Path) -> None:
    """The tiles that several tasks cut for one atlas."""
    tables = [part / "prototypes.parquet" for part in parts]
    rows = [row for table in tables for row in PROTOTYPES.read(table).to_pylist()]
    rows.sort(key=lambda row: (row["chart"], row["rank"]))
    PROTOTYPES.write(out / "prototypes.parquet", rows, PROTOTYPES.provenance(tables[0]))
    for picture in (picture for part in parts for picture in part.glob("*.jpg")):
        shutil.copy(picture, out)
