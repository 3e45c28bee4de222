"""The tables of tissue types. `docs/outputs.md` explains those that are published."""

import pyarrow as pa

from pyutils.tables.parquet import Kind
from pyutils.tables.results import COUNT, FLAG, REAL, TEXT

VECTOR = pa.list_(pa.float32())
# `row` counts a slide's tiles from 0, in the order of its feature file. `side` is in level-0 pixels, as x and y are.
TILE = {"patient_id": TEXT, "site": TEXT, "slide_id": TEXT, "row": COUNT, "x": COUNT, "y": COUNT, "side": COUNT}
TARGET = {"target": TEXT, "class": TEXT}
# `type` has positions among the types' names, one for each tile.
MAP = {"slide_id": TEXT, "side": COUNT, "x": pa.list_(COUNT), "y": pa.list_(COUNT), "type": pa.list_(pa.int8())}


def _kind(name: str, columns: dict[str, pa.DataType]) -> Kind:
    return Kind(f"tissue_{name}", pa.schema(columns))


TYPES = _kind(
    "summary",
    {"type": TEXT, "named": FLAG, "colour": TEXT, "share": REAL, "patients": COUNT, "examples": COUNT}
    | {"examples_recognised": COUNT, "site_variance": REAL, "follows_site": FLAG, "pooled_as": TEXT},
)
SHARES = _kind("shares", {"patient_id": TEXT, "type": TEXT, "share": REAL, "tiles": COUNT})
MAPS = _kind("maps", MAP)
GALLERY = _kind("gallery", {"type": TEXT, "rank": COUNT, **TILE, "picture": TEXT})
CARRIERS = _kind(
    "carriers",
    {"target": TEXT, "features": TEXT, "type": TEXT, "part": TEXT, "share": REAL, "ci_low": REAL, "ci_high": REAL}
    | {"direction": COUNT, "class": TEXT, "carries": FLAG, "n": COUNT},
)
TARGET_TILES = _kind(
    "target_tiles", {**TARGET, "end": TEXT, "rank": COUNT, "score": REAL, "type": TEXT, **TILE, "picture": TEXT}
)

# These pass between tasks. Any `means` is `(types, dimensions)`, row by row.
EXAMPLES = _kind("examples", {"type": TEXT, "slide_id": TEXT, "embedding": VECTOR})
# A type's `typical` tile is the one that is nearest to its mean in that slide.
TYPED = _kind("typed", MAP | {"means": VECTOR, "typical": pa.list_(COUNT)})
LOOKS = _kind("looks", {"patient_id": TEXT, "shares": pa.list_(REAL), "means": VECTOR})
HELD_OUT = _kind("held_out_models", {**TARGET, "fold": COUNT, "weights": pa.list_(REAL), "intercept": REAL})
