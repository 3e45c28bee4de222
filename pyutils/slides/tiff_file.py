"""OME-TIFF, and the other TIFFs that OpenSlide does not read in full."""

import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT

from pyutils.slides.codecs import fast_codec, general_codec, mislabelled
from pyutils.slides.flat_image import MAX_PIXELS, FlatImage
from pyutils.slides.slide import Box, Header, Level, Pixels
from pyutils.slides.stored_tiles import StoredTiles
from pyutils.task.errors import SlideError

OME_MICRONS = {"nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
# As ImageJ spells them.
OME_MICRONS |= {"micron": 1.0, "microns": 1.0, "\\u00B5m": 1.0}
TIFF_MICRONS = {RESUNIT.INCH: 25400.0, RESUNIT.CENTIMETER: 1e4, RESUNIT.MILLIMETER: 1e3, RESUNIT.MICROMETER: 1.0}


class TiffFile:
    """The largest image in the file; the others are labels and overviews."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with tifffile.TiffFile(path) as tiff:
            areas = [series.keyframe.imagewidth * series.keyframe.imagelength for series in tiff.series]
            self._series = areas.index(max(areas))
            series = tiff.series[self._series]
            pages = [level.keyframe for level in series.levels]
            base = pages[0]
            colour = base.photometric == PHOTOMETRIC.RGB or (
                base.photometric == PHOTOMETRIC.YCBCR and base.compression == COMPRESSION.JPEG
            )
            one_page = colour and base.samplesperpixel in (3, 4) and len(series.pages) == 1
            self._channels = _colour_channels(tiff, self._series)
            if base.dtype != "uint8" or not (one_page or self._channels):
                raise SlideError(
                    f"It is not one 8-bit RGB image (axes {series.axes}, shape {series.shape}, {series.dtype}). "
                    "Export one brightfield plane as 8-bit RGB."
                )
            scale, objective = _ome_scale(tiff.ome_metadata, self._series) if tiff.is_ome else (None, None)
            source = "OME PhysicalSize" if scale else "TIFF resolution"
            unit = TIFF_MICRONS.get(base.resolutionunit) or OME_MICRONS.get(
                (tiff.imagej_metadata or {}).get("unit", "")
            )
            if not scale and "XResolution" in base.tags and unit and all(base.resolution):
                x, y = (unit / dots for dots in base.resolution)
                scale = (x, y)
            self.header = Header(
                [Level(page.imagewidth, page.imagelength, base.imagewidth / page.imagewidth) for page in pages],
                Box(0, 0, base.imagewidth, base.imagelength),
                scale,
                source if scale else None,
                objective,
                base.iccprofile,
                other_scenes=_other_scenes(tiff, self._series),
            )

    def pixels(self, level: int) -> Pixels:
        with tifffile.TiffFile(self._path) as tiff:
            image = tiff.series[self._series].levels[level]
            page = image.keyframe
            channels = [image.pages[at] for at in self._channels]
            if channels and page.is_tiled:
                return StoredTiles(page, general_codec(page), channels)
            if page.is_tiled or page.samplesperpixel == 4:
                return _stored_tiles(page)
            # Every read would decode strips as wide as the image, so an image of ordinary size is decoded once.
            if page.imagewidth * page.imagelength > MAX_PIXELS:
                raise SlideError(
                    f"It is stored in strips and has over {MAX_PIXELS:,} pixels. "
                    "Convert it to a tiled TIFF, for instance with 'vips tiffsave --tile --pyramid'."
                )
            if channels:
                return FlatImage(np.dstack([channel.asarray(maxworkers=1) for channel in channels]), self.header)
            pixels = page.asarray(maxworkers=1)
            return FlatImage(pixels.transpose(1, 2, 0) if page.planarconfig == 2 else pixels, self.header)


def _stored_tiles(page: tifffile.TiffPage) -> StoredTiles:
    """With the fast decoder if it sees the same colours as tifffile's: writers disagree on how they are recorded."""
    general = StoredTiles(page, general_codec(page))
    if codec := fast_codec(page):
        fast = StoredTiles(page, codec)
        if mislabelled(page) or fast.agrees_with(general.read):
            return fast
    return general


def _colour_channels(tiff: tifffile.TiffFile, series: int) -> list[int]:
    """Which pages are red, green and blue, if an OME-TIFF stores them apart and names them so."""
    image = tiff.series[series]
    if not tiff.is_ome or len(image.pages) != 3 or image.keyframe.samplesperpixel != 1:
        return []
    channels = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image")[series].iterfind(".//{*}Channel")
    names = [
        re.sub(r"^(r)ed$|^(g)reen$|^(b)lue$", r"\1\2\3", channel.get("Name", "").casefold()) for channel in channels
    ]
    return [names.index(colour) for colour in "rgb"] if sorted(names) == ["b", "g", "r"] else []


def _other_scenes(tiff: tifffile.TiffFile, series: int) -> int:
    """Images at the same scale. Labels and overviews have another, or none."""
    if not tiff.is_ome:
        return scenes_beside(tiff.series[series].keyframe, [image.keyframe for image in tiff.series])
    scales = [_ome_scale(tiff.ome_metadata, at)[0] for at in range(len(tiff.series))]
    if (scale := scales.pop(series)) is None:
        others = (image for at, image in enumerate(tiff.series) if at != series)
        return sum(not re.search("(?i)label|macro|thumb|overview", image.name) for image in others)
    return sum(other is not None and abs(other[0] / scale[0] - 1) < 0.05 for other in scales)


def scenes_beside(base: tifffile.TiffPage, pages: Iterable[tifffile.TiffPage]) -> int:
    """Other pages with the resolution of `base`, unless they are marked or shaped as its smaller copies."""
    return sum(
        page.offset != base.offset
        and (page.is_tiled, page.resolution, page.is_reduced) == (base.is_tiled, base.resolution, False)
        and not (
            page.imagewidth < 0.6 * base.imagewidth
            and abs(page.imagewidth * base.imagelength / base.imagewidth - page.imagelength) < 2
        )
        for page in pages
    )


def _ome_scale(xml: str, series: int) -> tuple[tuple[float, float] | None, float | None]:
    """Microns per pixel along x and y, and the objective's power."""
    root = ElementTree.fromstring(xml)
    image = root.findall("{*}Image")[series]
    pixels = image.findall("{*}Pixels")[0].attrib
    x, y = (
        float(pixels.get(f"PhysicalSize{axis}", 0)) * OME_MICRONS.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "XY"
    )
    used = {settings.get("ID") for settings in image.findall("{*}ObjectiveSettings")}
    powers = [lens.get("NominalMagnification") for lens in root.iterfind(".//{*}Objective") if lens.get("ID") in used]
    return ((x, y) if x > 0 and y > 0 else None), (float(powers[0]) if powers and powers[0] else None)
