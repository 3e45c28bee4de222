"""A table of embeddings takes the place of importing and reducing feature files."""

import json
from collections.abc import Iterable
from pathlib import Path

from pyutils.pooling.reduced import REDUCED
from pyutils.readers.embeddings import Embeddings
from pyutils.tables.features import STEPS


def write_embedded(table: Embeddings, slides: Iterable[str], folder: Path) -> None:
    """What importing and reducing these slides would give, if each were a file with one tile."""
    vectors = {slide: table.vectors[slide] for slide in slides}
    named = {"columns": table.order} if table.names else {}
    recipe = json.dumps({"dimensions": len(next(iter(vectors.values()))), "encoder": table.encoder, **named})
    rows = [{"slide_id": slide, "recipe": recipe, "embedding": vector} for slide, vector in vectors.items()]
    REDUCED.write(folder / "mean.parquet", rows)
    step = {"step": "import", "encoder": table.encoder, "status": "ok", "n_tiles": 1}
    STEPS.write(folder / "steps.parquet", [step | {"slide_id": slide} for slide in vectors])
