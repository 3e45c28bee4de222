"""The one step that cuts pictures of tiles from a batch of slides, for any analysis."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from pyutils.encoders.recipe import Encoder
from pyutils.pooling.methods import read_tiles
from pyutils.pooling.patients import usable_features
from pyutils.slides.album import albums_of
from pyutils.slides.cutting import tiles_to_show
from pyutils.tables.features import feature_stamp
from pyutils.tables.parquet import stamp_of
from pyutils.tables.pictures import CUTS, Cut, Picture
from pyutils.task.batch import Entry, staged_slides
from pyutils.task.command import Staged
from pyutils.task.errors import SlideError

Rollout = Callable[[np.ndarray], np.ndarray | None]


def run_cutting(
    wanted: list[Picture],
    batch: list[Entry],
    staged: Path,
    tiles: Path,
    status: Path,
    encoder: Encoder | None,
    weights: Staged,
    out: Path,
) -> None:
    """`tiles` holds the slides' grids or features, for pictures that need them.

    With an `encoder`, `cuts.parquet` is written beside the pictures, and has its attention rollout over each.
    """
    slides = {slide.slide_id: slide.path for slide in staged_slides(batch, staged)}
    files, patient_of = usable_features(tiles, status)
    rollout, cuts = _rollout_by(encoder, *weights) if encoder else None, []
    out.mkdir(parents=True)
    for picture in wanted:
        if not picture.slide_id:
            picture = _central(
                picture, [files[name] for name in sorted(files) if patient_of[name] == picture.patient_id]
            )
        if not picture.side:
            picture = replace(picture, side=stamp_of(files[picture.slide_id])["slide"]["tile_level0_px"])
        cuts.append(_cut(picture, slides[picture.slide_id], rollout, out))
    if encoder:
        CUTS.write(out / "cuts.parquet", cuts, {"features": encoder.name})


def _rollout_by(encoder: Encoder, weights: Path) -> Rollout:
    # Not at the top, since only this needs torch.
    from pyutils.encoders.networks import load_network
    from pyutils.encoders.rollout import attention_rollout

    return partial(attention_rollout, load_network(encoder, weights), encoder)


def _central(picture: Picture, features: Sequence[Path]) -> Picture:
    """Of the tile nearest the mean of the patient's slides."""
    slides = {path: read_tiles(path) for path in features}
    mean = np.mean([tiles.embeddings.mean(axis=0, dtype=float) for tiles in slides.values()], axis=0)
    distances = {path: np.linalg.norm(tiles.embeddings - mean, axis=1) for path, tiles in slides.items()}
    path = min(distances, key=lambda path: distances[path].min())
    corner, recipe = slides[path].positions()[distances[path].argmin()].tolist(), feature_stamp(path)["recipe"]
    return replace(picture, slide_id=path.stem, corners=[corner], px=recipe["tile_px"], apply_icc=recipe["apply_icc"])


def _cut(picture: Picture, slide: Path, rollout: Rollout | None, out: Path) -> Cut:
    x, y = picture.corners[0]
    cut = partial(Cut, picture.patient_id, picture.slide_id, x, y)
    try:
        tiles = tiles_to_show(slide, picture.corners, side=picture.side, px=picture.px, apply_icc=picture.apply_icc)
    except SlideError as error:
        logging.warning("%s: %s", picture.slide_id, error)
        return cut(reason=str(error))
    Image.fromarray(np.hstack(tiles)).save(out / picture.file, quality=picture.quality)
    if not rollout:
        return cut(picture.file)
    if albums_of(slide):
        reason = "There is no rollout, because the slide was fetched and only small pictures of it are kept."
    elif (shares := rollout(tiles[0])) is None:
        reason = "There is no rollout, because the encoder is not a plain vision transformer."
    else:
        return cut(picture.file, shares.ravel())
    return cut(picture.file, reason=reason)
