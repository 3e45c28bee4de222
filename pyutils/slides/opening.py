"""Choose the reader for a slide file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import openslide
import tifffile

from pyutils.slides.flat_image import open_flat_image
from pyutils.slides.openslide_file import OpenSlideFile
from pyutils.slides.slide import Slide
from pyutils.slides.tiff_file import TiffFile
from pyutils.task.errors import SlideError, is_out_of_memory

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def open_slide(path: Path) -> Slide:
    """Open a slide file, or the folder of a DICOM series. Raises `SlideError`."""
    with damage_reported(path):
        if path.is_dir():
            return OpenSlideFile(_dicom_instance(path))
        with path.open("rb") as file:
            magic = file.read(4)
        if not magic:
            raise SlideError("The file is empty. Copy or download it again.")
        vendor = openslide.OpenSlide.detect_format(path)
        if magic in TIFF_MAGIC and (vendor is None or (vendor == "generic-tiff" and _needs_tifffile(path))):
            return TiffFile(path)
        if vendor is None and path.suffix.lower() == ".mrxs":
            raise SlideError(f"Its data folder is missing. Put the folder '{path.stem}' beside the .mrxs file.")
        return OpenSlideFile(path) if vendor else open_flat_image(path)


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    """Parsers raise nearly anything on a damaged file. An error of the machine (it has an errno) is passed on."""
    try:
        yield
    except Exception as error:
        if isinstance(error, SlideError) or is_out_of_memory(error) or getattr(error, "errno", None) not in (None, 22):
            raise
        detail = str(error).replace(str(path), path.name) or type(error).__name__
        remedy = "Copy it again, or convert it to a tiled TIFF or OME-TIFF."
        if path.suffix.lower() == ".czi":
            remedy = "OpenSlide reads only some kinds of CZI. Convert it to OME-TIFF, with QuPath or bfconvert."
        raise SlideError(f"It cannot be read as a slide ({detail}). {remedy}") from error


def _needs_tifffile(path: Path) -> bool:
    """OpenSlide would miss OME's and ImageJ's scale and a pyramid in SubIFDs, and would paint grey as colour."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        scaled_by_imagej = tiff.is_imagej and "unit=" in page.description
        return bool(
            tiff.is_ome or scaled_by_imagej or page.subifds or page.samplesperpixel < 3 or page.dtype != "uint8"
        )


def _dicom_instance(folder: Path) -> Path:
    series = {}
    for file in sorted(folder.iterdir()):
        if openslide.OpenSlide.detect_format(file) == "dicom":
            with openslide.OpenSlide(file) as slide:
                series[slide.properties["dicom.SeriesInstanceUID"]] = file
    if len(series) != 1:
        raise SlideError(f"The folder holds {len(series)} DICOM slides, not one. Give the path of a slide's own file.")
    return next(iter(series.values()))
