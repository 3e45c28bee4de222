"""Decode a JPEG 2000 codestream at reduced resolution, with the OpenJPEG library that Pillow ships.

Pillow's own binding holds the GIL, so reader threads would take turns, and imagecodecs' cannot skip resolutions.
"""

import ctypes
import io
from contextlib import ExitStack
from ctypes import POINTER, c_int, c_int32, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p
from functools import cache

import numpy as np
from PIL import _imaging

CODESTREAM = 0
END_OF_STREAM = c_size_t(-1).value
# Larger than opj_dparameters_t, whose first field is the number of resolutions to skip.
Parameters = c_uint32 * 4096
Read = ctypes.CFUNCTYPE(c_size_t, c_void_p, c_size_t, c_void_p)


class _Component(ctypes.Structure):
    """opj_image_comp_t."""

    _fields_ = (
        *((name, c_uint32) for name in ("dx", "dy", "w", "h", "x0", "y0", "prec", "bpp", "sgnd", "resno", "factor")),
        ("data", POINTER(c_int32)),
        ("alpha", c_uint16),
    )


class _Image(ctypes.Structure):
    """The start of opj_image_t."""

    _fields_ = (
        *((name, c_uint32) for name in ("x0", "y0", "x1", "y1", "numcomps", "color_space")),
        ("comps", POINTER(_Component)),
    )


SIGNATURES: dict[str, tuple] = {
    "opj_create_decompress": (c_void_p, c_int),
    "opj_set_default_decoder_parameters": (None, c_void_p),
    "opj_setup_decoder": (c_int, c_void_p, c_void_p),
    "opj_stream_create": (c_void_p, c_size_t, c_int),
    "opj_stream_set_read_function": (None, c_void_p, Read),
    "opj_stream_set_user_data_length": (None, c_void_p, c_uint64),
    "opj_read_header": (c_int, c_void_p, c_void_p, c_void_p),
    "opj_decode": (c_int, c_void_p, c_void_p, c_void_p),
    "opj_image_destroy": (None, c_void_p),
    "opj_stream_destroy": (None, c_void_p),
    "opj_destroy_codec": (None, c_void_p),
}


@cache
def library() -> ctypes.CDLL | None:
    """None where Pillow was built without it."""
    pillow = ctypes.CDLL(_imaging.__file__)
    if not all(hasattr(pillow, name) for name in SIGNATURES):
        return None
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(pillow, name)
        function.restype, function.argtypes = result, arguments
    return pillow


def decode_planes(data: bytes, *, skipped: int) -> list[np.ndarray]:
    """Each component as `(height, width)` uint8, halved `skipped` times. Raises `ValueError` on corrupt data."""
    opj, source = library(), io.BytesIO(data)
    assert opj

    @Read
    def read(buffer: int, size: int, _: int) -> int:
        return source.readinto((ctypes.c_char * size).from_address(buffer)) or END_OF_STREAM

    with ExitStack() as cleanup:
        codec, stream = opj.opj_create_decompress(CODESTREAM), opj.opj_stream_create(len(data), True)
        parameters, image = Parameters(), POINTER(_Image)()
        cleanup.callback(opj.opj_destroy_codec, codec)
        cleanup.callback(opj.opj_stream_destroy, stream)
        cleanup.callback(opj.opj_image_destroy, image)
        opj.opj_stream_set_read_function(stream, read)
        opj.opj_stream_set_user_data_length(stream, len(data))
        opj.opj_set_default_decoder_parameters(parameters)
        parameters[0] = skipped
        decoded = (
            opj.opj_setup_decoder(codec, parameters)
            and opj.opj_read_header(stream, codec, ctypes.byref(image))
            and opj.opj_decode(codec, stream, image)
        )
        components = image[0].comps[: image[0].numcomps] if decoded else []
        if len(components) != 3 or not all(part.data and part.prec == 8 and not part.sgnd for part in components):
            raise ValueError("a JPEG 2000 tile cannot be decoded")
        return [
            np.frombuffer((c_int32 * (part.h * part.w)).from_address(ctypes.addressof(part.data.contents)), np.int32)
            .reshape(part.h, part.w)
            .astype(np.uint8)
            for part in components
        ]
