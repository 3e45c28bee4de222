"""Read GECKO's top tiles of a batch of slides, as one strip for each."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from pyutils.gecko.tables import Maps
from pyutils.slides.cutting import tiles_to_show
from pyutils.tables.features import GRID
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError


def cut_strips(slides: Sequence[StagedSlide], grids: Path, findings: Path, out: Path) -> None:
    top = dict(list(Maps.kinds()["top_tiles"].frame(findings / "top_tiles.parquet").groupby("slide_id")))
    out.mkdir(parents=True)
    for slide in (slide for slide in slides if slide.slide_id in top):
        side = GRID.provenance(grids / f"{slide.slide_id}.parquet")["slide"]["tile_level0_px"]
        try:
            tiles = tiles_to_show(slide.path, top[slide.slide_id][["x", "y"]].to_numpy(int).tolist(), side=side)
        except SlideError as error:
            logging.warning("%s: %s", slide.slide_id, error)
            continue
        Image.fromarray(np.hstack(tiles)).save(out / f"{slide.slide_id}.jpg", quality=85)
