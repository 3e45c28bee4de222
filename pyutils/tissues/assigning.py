"""Give every tile of a batch of slides its type."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pyutils.slides.grid import tile_side
from pyutils.stats.groups import group_means
from pyutils.tables.features import SlideFeatures
from pyutils.tables.parquet import Row
from pyutils.tissues.model import Types, load_types
from pyutils.tissues.tables import TYPED


def run_typing(model: Path, slides: Iterable[SlideFeatures], out: Path) -> None:
    types = load_types(model)[0]
    TYPED.write(out, [_typed(types, slide) for slide in slides], {"names": types.names})


def _typed(types: Types, slide: SlideFeatures) -> Row:
    kinds, features = types.assign(slide.embeddings), slide.embeddings
    means = group_means(features, kinds, len(types.names))
    distances = np.vecdot(features, features) - 2 * (features @ means.T)[np.arange(len(kinds)), kinds]
    typical = np.where(kinds == np.arange(len(means))[:, None], distances, np.inf).argmin(axis=1)
    row = {"slide_id": slide.slide_id, "side": tile_side(slide), "type": kinds.astype(np.int8)}
    row |= {"means": means.ravel(), "typical": typical}
    return row if slide.corners is None else row | dict(zip("xy", slide.corners.T, strict=True))
