"""A table of embeddings takes the place of importing and reducing feature files."""

import json
from collections.abc import Iterable
from pathlib import Path

from pyutils.pooling.reduced import REDUCED, ReducedSlide
from pyutils.readers.embeddings import Embeddings
from pyutils.tables.features import STEPS, Recipe, Step


def write_embedded(table: Embeddings, slides: Iterable[str], folder: Path) -> None:
    """What importing and reducing these slides would give, if each were a file with one tile."""
    vectors = {slide: table.vectors[slide] for slide in slides}
    recipe = Recipe(dimensions=len(next(iter(vectors.values()))), encoder=table.encoder)
    if table.order:
        recipe["columns"] = table.order
    rows = [ReducedSlide(slide, json.dumps(recipe), vector) for slide, vector in vectors.items()]
    REDUCED.write(folder / "mean.parquet", rows)
    STEPS.write(folder / "steps.parquet", [Step(slide, "import", table.encoder, n_tiles=1) for slide in vectors])
