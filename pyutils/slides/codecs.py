"""Decoders for the tiles stored in a TIFF, at full or reduced size. All release the GIL."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import simplejpeg
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from pyutils.slides.openjpeg import decode_planes, library

# An APP14 segment that tells libjpeg that the three components are RGB already, which only the TIFF tags record.
ADOBE_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
START_OF_IMAGE = b"\xff\xd8"


@dataclass(frozen=True)
class Codec:
    """`decode(data, index, reduction)` gives uint8 RGB, and raises on corrupt data."""

    decode: Callable[[bytes, int, int], np.ndarray]
    reductions: Sequence[int]


def fast_codec(page: tifffile.TiffPage) -> Codec | None:
    """The decoder for a page of JPEG or JPEG 2000 colour tiles; None for any other layout."""
    if not (page.is_tiled and page.samplesperpixel == 3 and page.bitspersample == 8 and page.planarconfig == 1):
        return None
    reductions = [factor for factor in (1, 2, 4, 8) if page.tilewidth % factor == page.tilelength % factor == 0]
    if page.compression == COMPRESSION.JPEG:
        tables = (page.jpegtables or b"")[2:-2]
        prefix = START_OF_IMAGE + (ADOBE_RGB if page.photometric == PHOTOMETRIC.RGB else b"") + tables
        return Codec(partial(_decode_jpeg, prefix, page.tilelength, page.tilewidth), reductions)
    if page.compression in (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB) and library():
        return Codec(partial(_decode_jpeg2000, page.compression == COMPRESSION.APERIO_JP2000_YCBC), reductions[:2])
    return None


def general_codec(page: tifffile.TiffPage) -> Codec:
    """Whatever tifffile can decode, at full size."""
    decode = partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
    return Codec(lambda data, index, _: decode(data, index)[0][0], [1])


def _decode_jpeg(prefix: bytes, height: int, width: int, data: bytes, _: int, reduction: int) -> np.ndarray:
    # Strict: libjpeg would otherwise fill the rest of a damaged tile with grey and only warn.
    size = {"min_height": height // reduction, "min_width": width // reduction}
    return np.asarray(simplejpeg.decode_jpeg(prefix + data[2:], strict=True, **size))


def _decode_jpeg2000(ycbcr: bool, data: bytes, _: int, reduction: int) -> np.ndarray:
    planes = decode_planes(data, skipped=reduction.bit_length() - 1)
    size = planes[0].shape[::-1]
    first, second, third = (cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST) for plane in planes)
    tile = (
        cv2.cvtColor(cv2.merge([first, third, second]), cv2.COLOR_YCrCb2RGB)
        if ycbcr
        else cv2.merge([first, second, third])
    )
    if reduction == 1:
        return np.asarray(tile)
    # A wavelet's coarse sample lies on the first of the pixels that it stands for. These taps, fitted on
    # real tissue, move it to the middle of the two and make it their mean to within 2 in 255.
    taps = np.array([-0.08, 0.88, 0.2], np.float32)
    return np.asarray(cv2.sepFilter2D(tile, -1, taps, taps, borderType=cv2.BORDER_REPLICATE))
