"""OME-TIFF, and the other TIFFs that OpenSlide does not read in full."""

from pathlib import Path
from xml.etree import ElementTree

import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT

from pyutils.slides.codecs import fast_codec, general_codec
from pyutils.slides.flat_image import MAX_PIXELS, FlatImage
from pyutils.slides.slide import Box, Header, Level, Pixels
from pyutils.slides.stored_tiles import StoredTiles
from pyutils.task.errors import SlideError

OME_MICRONS = {"nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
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
            if not colour or base.samplesperpixel not in (3, 4) or base.dtype != "uint8" or len(series.pages) > 1:
                raise SlideError(
                    f"It is not one 8-bit RGB image (axes {series.axes}, shape {series.shape}, {series.dtype}). "
                    "Export one brightfield plane as 8-bit RGB."
                )
            scale, objective = _ome_scale(tiff.ome_metadata, self._series) if tiff.is_ome else (None, None)
            source = "OME PhysicalSize" if scale else "TIFF resolution"
            if (
                not scale
                and "XResolution" in base.tags
                and base.resolutionunit in TIFF_MICRONS
                and all(base.resolution)
            ):
                x, y = (TIFF_MICRONS[base.resolutionunit] / dots for dots in base.resolution)
                scale = (x, y)
            self.header = Header(
                [Level(page.imagewidth, page.imagelength, base.imagewidth / page.imagewidth) for page in pages],
                Box(0, 0, base.imagewidth, base.imagelength),
                scale,
                source if scale else None,
                objective,
                base.iccprofile,
            )

    def pixels(self, level: int) -> Pixels:
        with tifffile.TiffFile(self._path) as tiff:
            page = tiff.series[self._series].levels[level].keyframe
            if page.is_tiled or page.samplesperpixel == 4:
                return _stored_tiles(page)
            # Every read would decode strips as wide as the image, so an image of ordinary size is decoded once.
            if page.imagewidth * page.imagelength > MAX_PIXELS:
                raise SlideError(
                    f"It is stored in strips and has over {MAX_PIXELS:,} pixels. "
                    "Convert it to a tiled TIFF, for instance with 'vips tiffsave --tile --pyramid'."
                )
            image = page.asarray(maxworkers=1)
            return FlatImage(image.transpose(1, 2, 0) if page.planarconfig == 2 else image, self.header)


def _stored_tiles(page: tifffile.TiffPage) -> StoredTiles:
    """With the fast decoder if it sees the same colours as tifffile's: writers disagree on how they are recorded."""
    general = StoredTiles(page, general_codec(page))
    if codec := fast_codec(page):
        fast = StoredTiles(page, codec)
        if fast.agrees_with(general.read):
            return fast
    return general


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
