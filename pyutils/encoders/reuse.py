"""Take over a feature file that an earlier run published."""

import logging
import shutil
from pathlib import Path

import pyarrow as pa

from pyutils.tables.features import FEATURES, GRID, encoded_step, verified_tiles
from pyutils.task.errors import InputError
from pyutils.task.files import written_whole

log = logging.getLogger(__name__)


def reuse(path: Path, *, key: str, grids: Path, out: Path) -> dict[str, object] | None:
    """Copy it to `features/<encoder>/` and give its row of the steps table, if it is whole and has this key."""
    try:
        about = FEATURES.provenance(path)
        if about.get("key") != key:
            return None
        tiles = verified_tiles(path)
    except (InputError, OSError, pa.ArrowInvalid) as error:
        log.info("%s is damaged and is encoded again: %s", path.name, error)
        return None
    slide_id, recipe = about["slide"]["slide_id"], about["recipe"]
    with written_whole(out / "features" / recipe["encoder"] / f"{slide_id}.parquet") as partial:
        shutil.copy2(path, partial)
    dropped = len(GRID.read(grids / f"{slide_id}.parquet")) - tiles
    return encoded_step(slide_id, recipe["encoder"], tile_um=recipe["tile_um"], tiles=tiles, dropped=dropped)
