"""Read the chosen tiles from their slides."""

import logging
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from pyutils.slides.cutting import tiles_to_show
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError
from pyutils.tissues.choosing import Picture


def cut_pictures(pictures: Sequence[Picture], slides: Sequence[StagedSlide], out: Path) -> None:
    """The report gives the position of a tile that can no longer be read."""
    (out / "pictures").mkdir(parents=True)
    for slide in slides:
        own = sorted((one for one in pictures if one.slide_id == slide.slide_id), key=lambda one: (one.y, one.x))
        try:
            tiles = tiles_to_show(slide.path, [(one.x, one.y) for one in own], side=own[0].side)
        except SlideError as error:
            logging.warning("%s: %s", slide.slide_id, error)
            continue
        for one, tile in zip(own, tiles, strict=True):
            Image.fromarray(tile).save(out / one.picture, quality=85)
