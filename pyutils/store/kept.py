"""What is kept of a fetched slide besides its features, in `fetched/<slide_id>/` of the results folder.

Files are named after all that decides them: the slide's bytes, its mask and scale, and how it was tiled and measured.
"""

import hashlib
import io
import json
from dataclasses import asdict
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from pyutils.slides.album import SUFFIX, album_corners
from pyutils.slides.run import Tiled
from pyutils.slides.settings import Tiling
from pyutils.store.folders import Folders
from pyutils.store.places import Place
from pyutils.tables.features import Step
from pyutils.tables.results import Measurement
from pyutils.task.batch import StagedSlide
from pyutils.task.files import sha256

# Of the code that finds a slide's tiles and measures it. Raising it makes every user fetch again, so raise it only
# when its results change. `tests/fetching/test_slides.py` fails if they change and it does not.
KEPT_VERSION = 3
RECORD = "record.json"


class Kept:
    """Of one slide, on one size of tile."""

    def __init__(self, folders: Folders, slide: StagedSlide, tiling: Tiling, segmenter: str) -> None:
        assert slide.remote
        facts: list[object] = [slide.remote.identity, slide.mask and sha256(slide.mask), slide.mpp, slide.simulated]
        facts += [asdict(tiling), segmenter, KEPT_VERSION]
        self._key = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]
        self._files = (f"grids/{slide.slide_id}.parquet", f"thumbnails/{slide.slide_id}.jpg")
        roots = (folders.outdir, *([folders.reuse] if folders.reuse else []))
        self._folder, *self._others = (root / "fetched" / slide.slide_id for root in roots)
        # Nothing says whether such a slide has changed.
        self._trusted = bool(slide.remote.identity)
        self.album = self._folder / f"{self._key}{SUFFIX}"

    def restore(self, tiling: Path) -> Tiled | None:
        """Put its grid and thumbnail into that folder, if they were kept and are whole."""
        try:
            with ZipFile(io.BytesIO(self._place(f"{self._key}.zip").read())) as kept:
                kept.extractall(tiling, set(self._files) & set(kept.namelist()))
                record = json.loads(kept.read(RECORD))
                return Tiled(Step(**record["step"]), [Measurement(**row) for row in record["measurements"]])
        except (FileNotFoundError, BadZipFile):
            return None

    def keep(self, tiled: Tiled, tiling: Path) -> None:
        with ZipFile(content := io.BytesIO(), "w") as kept:
            kept.writestr(RECORD, json.dumps(asdict(tiled)))
            for name in (name for name in self._files if (tiling / name).exists()):
                kept.write(tiling / name, name)
        (self._folder / f"{self._key}.zip").write(content.getvalue())

    def pictured(self) -> set[tuple[int, ...]]:
        """The corners of the tiles in its album."""
        try:
            with self._place(self.album.name).open() as file:
                return album_corners(file)
        except (FileNotFoundError, BadZipFile):
            return set()

    def _place(self, name: str) -> Place:
        """In --outdir, to which one of --reuse is first copied."""
        if not self._trusted:
            raise FileNotFoundError(name)
        place = self._folder / name
        for other in (folder / name for folder in self._others):
            if not place.is_file() and other.is_file():
                other.copy_to(place)
        return place
