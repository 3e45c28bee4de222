"""Give every tile of a batch of slides its type."""

from pathlib import Path

import numpy as np

from pyutils.pooling.patients import usable_slides
from pyutils.slides.grid import tile_side
from pyutils.stats.groups import group_means
from pyutils.tables.features import SlideFeatures
from pyutils.tissues.model import Types, load_types
from pyutils.tissues.tables import TYPED, ReadSlides, TypedSlide


def run_typing(model: Path, features: ReadSlides, status: Path, out: Path) -> None:
    types = load_types(model)[0]
    TYPED.write(out, [_typed(types, slide) for slide in features(usable_slides(status))], {"names": types.names})


def _typed(types: Types, slide: SlideFeatures) -> TypedSlide:
    kinds, features = types.assign(slide.embeddings), slide.embeddings
    means = group_means(features, kinds, len(types.names))
    distances = np.vecdot(features, features) - 2 * (features @ means.T)[np.arange(len(kinds)), kinds]
    typical = np.where(kinds == np.arange(len(means))[:, None], distances, np.inf).argmin(axis=1)
    x, y = (None, None) if slide.corners is None else slide.corners.T
    return TypedSlide(slide.slide_id, tile_side(slide), x, y, kinds.astype(np.int8), means.ravel(), typical)
