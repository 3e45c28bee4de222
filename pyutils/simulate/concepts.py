"""Simulated example tiles for the two classes of the label, and for the three tissues. They are from no patient."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from pyutils.simulate.tissue import MPP, TILE_PX, Staining, Tissue, draw_tissue
from pyutils.task.files import write_text

CONCEPTS = {
    ("glandular", "rings of nuclei"): Tissue(tumour=0.99, fat=0, glands=1),
    ("glandular", "glands beside stroma"): Tissue(tumour=0.6, fat=0, glands=1),
    ("solid", "rows of nuclei"): Tissue(tumour=0.99, fat=0, glands=0),
    ("solid", "solid nests beside stroma"): Tissue(tumour=0.6, fat=0, glands=0),
}
TISSUE_TYPES = {
    ("tumour", "glandular tumour"): Tissue(tumour=0.99, fat=0, glands=1),
    ("tumour", "solid tumour"): Tissue(tumour=0.99, fat=0, glands=0),
    ("stroma", "stroma"): Tissue(tumour=0.001, fat=0, glands=0),
    ("fat", "fat"): Tissue(tumour=0.001, fat=0.99, glands=0),
}


def simulate_concepts(folder: Path, stainings: Mapping[str, Staining], *, seed: int) -> None:
    """One tile of each concept and tissue from each hospital, with `concepts.csv` and `tissue_types.csv`."""
    (folder / "examples").mkdir(parents=True, exist_ok=True)
    columns = ["class", "concept", "image", "mpp", "site"]
    concepts, types = (
        pd.DataFrame(_tiles(folder, kinds, stainings, seed), columns=columns) for kinds in (CONCEPTS, TISSUE_TYPES)
    )
    types = types.rename(columns={"class": "type"})[["type", "image", "mpp"]]
    for name, table in (("concepts", concepts), ("tissue_types", types)):
        write_text(folder / f"{name}.csv", table.to_csv(index=False, lineterminator="\n"))


def _tiles(
    folder: Path, tissues: Mapping[tuple[str, str], Tissue], stainings: Mapping[str, Staining], seed: int
) -> Iterator[tuple[str, str, str, float, str]]:
    for (label, concept), tissue in tissues.items():
        for number, (site, staining) in enumerate(stainings.items()):
            # The classes share their draws, so that their tiles differ only in the rings.
            image = draw_tissue(tissue, staining, tiles=1, rng=np.random.default_rng([seed, 3, number]))
            name = f"examples/{concept.replace(' ', '_')}-{site}.png"
            Image.fromarray(image[TILE_PX:-TILE_PX, TILE_PX:-TILE_PX]).save(folder / name)
            yield label, concept, name, MPP, site
