"""GECKO's top tiles of each slide, as one strip."""

from pathlib import Path

import pandas as pd

from pyutils.tables.pictures import Picture


def strip_pictures(tables: Path) -> list[Picture]:
    """To cut, for the folder of GECKO's tables. Tiles with no positions have none."""
    patient_of = pd.read_parquet(tables / "calls.parquet").set_index("slide_id")["patient_id"]
    top = pd.read_parquet(tables / "top_tiles.parquet").dropna(subset="x")
    return [
        Picture(f"{slide}.jpg", patient_of[slide], slide, tiles[["x", "y"]].to_numpy(int).tolist())
        for slide, tiles in top.groupby("slide_id")
    ]
