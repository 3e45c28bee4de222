"""Decode JPEG 2000 tiles with OpenJPEG, through imagecodecs, at full or half size."""

import struct

import imagecodecs
import numpy as np

# The markers of a codestream's header, from ITU-T T.800, annex A.
SIZE, CODING, QUANTISATION, COMMENT, TILE = (b"\xff" + bytes([code]) for code in (0x51, 0x52, 0x5C, 0x64, 0x90))
BY_LAYER, BY_RESOLUTION = 0, (1, 2)


def halved(data: bytes) -> bytes | None:
    """The codestream as one of half the size, or None if its layout does not allow that.

    A wavelet codestream usually stores its finest detail last. With a header that declares one level fewer, any
    decoder stops before that detail. imagecodecs has no option for this, and Pillow's holds up other threads.
    """
    header, at = {}, 2
    while (marker := data[at : at + 2]) != TILE:
        if marker not in (SIZE, CODING, QUANTISATION, COMMENT):
            return None
        end = at + 2 + max(int.from_bytes(data[at + 2 : at + 4]), 2)
        header[marker], at = bytearray(data[at + 4 : end]), end
    size, coding, steps = header[SIZE], header[CODING], header[QUANTISATION]
    width, height, left, top, tile_width, tile_height, *origin = struct.unpack_from(">8I", size, 2)
    has_precincts, order, layers, _, levels = struct.unpack_from(">BBHBB", coding)
    detail_last = order in BY_RESOLUTION or (order == BY_LAYER and layers == 1)
    one_tile = tile_width >= width and tile_height >= height and not any((left, top, *origin))
    # Each level has three bands, whose steps take one byte each or two. Style 1 derives them, and lists none.
    step_bytes = {0: 1, 2: 2}.get(steps[0] & 31)
    if not (levels and detail_last and one_tile and step_bytes and data[at + 12 : at + 14] == b"\xff\x93"):
        return None
    struct.pack_into(">6I", size, 2, *(-(-side // 2) for side in (width, height, 0, 0, width, height)))
    coding[5] -= 1
    parts = {SIZE: size, CODING: coding[:-1] if has_precincts & 1 else coding, QUANTISATION: steps[: -3 * step_bytes]}
    return data[:2] + b"".join(mark + (len(part) + 2).to_bytes(2) + part for mark, part in parts.items()) + data[at:]


def decode_components(data: bytes, *, skipped: int) -> np.ndarray:
    """`(height, width, 3)` uint8, halved `skipped` times. Raises `ValueError` on corrupt data."""
    try:
        while skipped and (smaller := halved(data)):
            data, skipped = smaller, skipped - 1
        image = imagecodecs.jpeg2k_decode(data, numthreads=1)
    except (imagecodecs.Jpeg2kError, LookupError, struct.error) as error:
        raise ValueError("a JPEG 2000 tile cannot be decoded") from error
    if image.shape[2:] != (3,) or image.dtype != np.uint8:
        raise ValueError("a JPEG 2000 tile is not 8-bit colour")
    return np.ascontiguousarray(image[:: 2**skipped, :: 2**skipped])
