"""A table of embeddings takes the place of importing and reducing feature files."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path

from pyutils.pooling.reduced import REDUCED, ReducedSlide
from pyutils.readers.embeddings import Embeddings
from pyutils.tables.features import STEPS, Recipe, Step


def write_embedded(tables: Iterable[Embeddings], slides: Collection[str], folder: Path) -> None:
    """What importing and reducing these slides would give, if each were a file with one tile."""
    steps = []
    for table in tables:
        recipe = Recipe(dimensions=len(next(iter(table.vectors.values()))), encoder=table.encoder)
        if table.order:
            recipe["columns"] = table.order
        rows = [
            ReducedSlide(slide, json.dumps(recipe), table.vectors[slide]) for slide in slides if slide in table.vectors
        ]
        REDUCED.write(folder / "encoders" / table.encoder / "mean.parquet", rows)
        steps += [Step(row.slide_id, "import", table.encoder, n_tiles=1) for row in rows]
    STEPS.write(folder / "steps.parquet", steps)
