"""Decoders for the tiles stored in a TIFF, at full or reduced size. All release the GIL."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
import tifffile
from PIL.JpegImagePlugin import JpegImageFile
from tifffile import COMPRESSION, PHOTOMETRIC

from pyutils.slides.openjpeg import decode_components

# An APP14 segment that tells libjpeg that the three components are RGB already, which only the TIFF tags record.
ADOBE_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
START_OF_IMAGE = b"\xff\xd8"


@dataclass(frozen=True)
class Codec:
    """`decode(data, index, reduction)` gives uint8 RGB, and raises on corrupt data."""

    decode: Callable[[bytes, int, int], np.ndarray]
    reductions: Sequence[int]
    # A wavelet's coarse sample lies on the first of the two pixels that it stands for, and not between them.
    # A picture of such samples seems moved by this share of a pixel.
    offset: float = 0


def fast_codec(page: tifffile.TiffPage) -> Codec | None:
    """The decoder for a page of JPEG or JPEG 2000 colour tiles; None for any other layout."""
    if not (page.is_tiled and page.samplesperpixel == 3 and page.bitspersample == 8 and page.planarconfig == 1):
        return None
    reductions = [factor for factor in (1, 2, 4, 8) if page.tilewidth % factor == page.tilelength % factor == 0]
    if page.compression == COMPRESSION.JPEG:
        tables = (page.jpegtables or b"")[2:-2]
        is_rgb = page.photometric == PHOTOMETRIC.RGB and not mislabelled(page)
        prefix = START_OF_IMAGE + (ADOBE_RGB if is_rgb else b"") + tables
        return Codec(partial(_decode_jpeg, prefix, page.tilelength, page.tilewidth), reductions)
    if page.compression in (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB):
        decode = partial(_decode_jpeg2000, page.compression == COMPRESSION.APERIO_JP2000_YCBC)
        return Codec(decode, reductions[:2], offset=0.25)
    return None


def mislabelled(page: tifffile.TiffPage) -> bool:
    """Whether a page's JPEG tiles state other colours than its tags do. If so, the tiles are right."""
    if page.compression != COMPRESSION.JPEG or page.samplesperpixel != 3 or page.planarconfig != 1:
        return False
    largest = int(np.argmax(page.databytecounts))
    with Path(page.parent.filehandle.path).open("rb") as file:
        file.seek(page.dataoffsets[largest])
        data = file.read(page.databytecounts[largest])
    try:
        jpeg = JpegImageFile(io.BytesIO(data))
    except (SyntaxError, OSError):
        return False
    names, across, down, _ = zip(*jpeg.layer, strict=True)
    holds_rgb = bytes(names) == b"RGB" or jpeg.info.get("adobe_transform") == 0
    holds_ycbcr = "jfif" in jpeg.info or jpeg.info.get("adobe_transform") == 1 or len({*across, *down}) > 1
    return holds_ycbcr and not holds_rgb if page.photometric == PHOTOMETRIC.RGB else holds_rgb


def general_codec(page: tifffile.TiffPage) -> Codec:
    """Whatever tifffile can decode, at full size."""
    decode = partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
    return Codec(lambda data, index, _: decode(data, index)[0][0], [1])


def _decode_jpeg(prefix: bytes, height: int, width: int, data: bytes, _: int, reduction: int) -> np.ndarray:
    # Strict: libjpeg would otherwise fill the rest of a damaged tile with grey and only warn.
    size = {"min_height": height // reduction, "min_width": width // reduction}
    return np.asarray(simplejpeg.decode_jpeg(prefix + data[2:], strict=True, **size))


def _decode_jpeg2000(ycbcr: bool, data: bytes, _: int, reduction: int) -> np.ndarray:
    tile = decode_components(data, skipped=reduction.bit_length() - 1)
    # imagecodecs has converted the colours already if the second component is stored at a lower resolution.
    converted = data[46:48] != b"\x01\x01"
    return np.asarray(cv2.cvtColor(tile[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)) if ycbcr and not converted else tile


def centred(tile: np.ndarray) -> np.ndarray:
    """A wavelet's coarse samples as the means of the pixels that they stand for, to within 2 in 255.

    Stored grids, and features made with `area` resampling, depend on these very taps. `lanczos` does not use them.
    """
    taps = np.array([-0.08, 0.88, 0.2], np.float32)
    return np.asarray(cv2.sepFilter2D(tile, -1, taps, taps, borderType=cv2.BORDER_REPLICATE))
