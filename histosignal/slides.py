"""One slide."""

import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from pyutils.slides import opening, slide
from pyutils.slides.overview import read_overview
from pyutils.slides.scale import slide_scale
from pyutils.task.errors import SlideError


@dataclass(frozen=True)
class Slide:
    """Sizes and positions are in level-0 pixels, each `mpp` microns wide."""

    path: Path
    mpp: float
    width: int
    height: int
    _file: slide.Slide = field(repr=False, compare=False)

    def thumbnail(self, size: int = 800) -> Image.Image:
        """The scanned area, at most `size` pixels wide and high."""
        finest = self.mpp * max(self._file.header.bounds[2:]) / size
        image = Image.fromarray(read_overview(self._file, mpp=self.mpp, finest_mpp=finest).image)
        image.thumbnail((size, size))
        return image

    def region(self, x: int, y: int, width: int, height: int) -> Image.Image:
        """At full resolution, from its top left corner. What lies outside the scan is blank."""
        try:
            return Image.fromarray(self._file.pixels(0).read(slide.Box(x, y, width, height)))
        except slide.UnreadableRegion as error:
            raise SlideError(f"{self.path.name}: this region is corrupt ({error}). Copy the file again.") from None


def open_slide(path: str | os.PathLike[str], *, mpp: float | None = None) -> Slide:
    """`mpp` overrides the file's microns per pixel. Raises `SlideError` if the file or its scale cannot be used."""
    path = Path(path).absolute()
    try:
        file = opening.open_slide(path)
        scale = slide_scale(file.header, mpp=mpp)
    except SlideError as error:
        reason = str(error).replace("in the samplesheet's 'mpp' column", "as open_slide(path, mpp=...)")
        raise SlideError(f"{path.name}: {reason}") from None
    if scale.warning:
        warnings.warn(f"{path.name}: {scale.warning}", stacklevel=2)
    return Slide(path, scale.mpp, file.header.levels[0].width, file.header.levels[0].height, file)
