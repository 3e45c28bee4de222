"""Decoders for the tiles stored in a TIFF, at full or reduced size. All release the GIL."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import simplejpeg
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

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
    if page.compression in (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB):
        return Codec(partial(_decode_jpeg2000, page.compression == COMPRESSION.APERIO_JP2000_YCBC), reductions[:3])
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
    # FFmpeg's is the one decoder at hand that both skips resolutions and lets other threads run.
    import av

    decoder = av.CodecContext.create("jpeg2000", "r")
    decoder.thread_count = 1
    decoder.options = {"lowres": str(reduction.bit_length() - 1), "strict": "strict"}
    (frame,) = decoder.decode(av.Packet(data))
    if frame.format.is_planar:
        size = (frame.width, frame.height)
        planes = [np.frombuffer(p, np.uint8).reshape(-1, p.line_size)[: p.height, : p.width] for p in frame.planes]
        tile = cv2.merge([cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST) for plane in planes])
    else:
        tile = frame.to_ndarray()
    if ycbcr:
        tile = cv2.cvtColor(tile[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    if reduction == 1:
        return np.asarray(tile)
    # A wavelet's coarse sample lies on the first of the pixels that it stands for. Move it to their middle.
    shift = (1 - 1 / reduction) / 2
    taps = np.array([0, 1 - shift, shift], np.float32)
    return np.asarray(cv2.sepFilter2D(tile, -1, taps, taps, borderType=cv2.BORDER_REPLICATE))
