"""Public fields that people labelled, as tiles at 0.5 µm/px, and our measurements beside their labels.

Constants were chosen on the fields in `labelled/`. Nothing was tuned on those in `labelled_second_set/`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.stats import pearsonr, spearmanr

from pyutils.slides.accuracy import KATHER, Accuracy
from pyutils.slides.measurements import measure_tiles

GLASS = np.full(3, 245.0)
SETS = {"monuseg": "MoNuSeg", "consep": "CoNSeP"}
# What each folder of tissue tiles shows. Mixtures, mucosa, mucus, debris and glass are of no one compartment.
TISSUES = {"tumour": "cell_rich", "TUM": "cell_rich", "lympho": "lymphocytes", "LYM": "lymphocytes"}
TISSUES |= {"stroma": "stroma", "STR": "stroma", "MUS": "stroma", "adipose": "fat", "ADI": "fat"}


@dataclass(frozen=True)
class Field:
    source: str
    tiles: np.ndarray
    truth: dict[str, float]  # by the name of the measurement


def nucleus_fields(folder: Path) -> Iterator[Field]:
    """Each is 250 µm square, and is cut into four tiles."""
    for name, source in SETS.items():
        listing = pd.read_csv(folder / name / "fields.csv").set_index("field").sort_index()
        listing = listing[~listing["scale_suspect"]] if "scale_suspect" in listing else listing
        for field, row in listing.iterrows():
            pixels = np.asarray(Image.open(next((folder / name).glob(f"{field}.*"))).convert("RGB").reduce(2))
            sizes = np.unique(np.asarray(Image.open(folder / name / f"{field}_labels.png")), return_counts=True)[1][1:]
            truth = {"cells_per_mm2": len(sizes), "cells_area_um2": sizes.mean() * 0.25**2}
            if "inflammatory" in row:
                truth["cells_small_dense_round"] = row["inflammatory"] / row["nuclei"]
            tiles = np.array([pixels[y : y + 250, x : x + 250] for y in (0, 250) for x in (0, 250)])
            yield Field(source, tiles, truth)


def tissue_fields(folder: Path) -> Iterator[Field]:
    for name, compartment in TISSUES.items():
        for path in sorted(folder.glob(f"*/{name}/*.jpg")):
            truth = {f"composition_{own}": float(own == compartment) for own in dict.fromkeys(TISSUES.values())}
            yield Field(KATHER, np.asarray(Image.open(path).convert("RGB"))[None], truth)


def measured(field: Field) -> dict[str, float]:
    """With the nuclei as a count, as the labels have them."""
    found = measure_tiles(field.tiles, glass=GLASS)
    tissue_mm2 = field.tiles[..., 0].size * 0.5**2 / 1e6 * (1 - found["composition_space"])
    return found | {"cells_per_mm2": found["cells_per_mm2"] * tissue_mm2}


def beside_labels(fields: list[Field]) -> pd.DataFrame:
    """A row for each field and labelled measurement."""
    return pd.DataFrame(
        {
            "field": at,
            "source": field.source,
            "name": name,
            "truth": truth,
            "ours": ours.get(name, 0),
        }
        for at, (field, ours) in enumerate(zip(fields, map(measured, fields), strict=True))
        for name, truth in field.truth.items()
    )


def accuracy(rows: pd.DataFrame) -> list[Accuracy]:
    return [
        Accuracy(
            name,
            source,
            len(own),
            round(float(spearmanr(own["ours"], own["truth"])[0]), 2),
            round(float(pearsonr(own["ours"], own["truth"])[0]) ** 2, 2),
            round(float((own["ours"] / own["truth"] - 1).abs().median()), 2) if name.endswith("m2") else None,
        )
        for (name, source), own in rows.groupby(["name", "source"], sort=False)
    ]
