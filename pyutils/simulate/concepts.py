"""Simulated example tiles for the two classes of the simulated label. They are from no patient."""

from collections.abc import Mapping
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


def simulate_concepts(folder: Path, stainings: Mapping[str, Staining], *, seed: int) -> None:
    """One tile of each concept from each hospital, and `concepts.csv`."""
    (folder / "examples").mkdir(parents=True, exist_ok=True)
    rows = []
    for (label, concept), tissue in CONCEPTS.items():
        for number, (site, staining) in enumerate(stainings.items()):
            # The classes share their draws, so that their tiles differ only in the rings.
            image = draw_tissue(tissue, staining, tiles=1, rng=np.random.default_rng([seed, 3, number]))
            name = f"examples/{concept.replace(' ', '_')}-{site}.png"
            Image.fromarray(image[TILE_PX:-TILE_PX, TILE_PX:-TILE_PX]).save(folder / name)
            rows.append({"class": label, "concept": concept, "image": name, "mpp": MPP, "site": site})
    write_text(folder / "concepts.csv", pd.DataFrame(rows).to_csv(index=False, lineterminator="\n"))
