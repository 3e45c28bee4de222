"""Images with no tiles and no pyramid, such as JPEG and PNG, held in memory."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from pyutils.slides.slide import Box, Header, Level, Pixels
from pyutils.task.errors import SlideError

MAX_PIXELS = 500_000_000
# Pillow's own guard is far below the size of a scanned section; MAX_PIXELS is checked in its place.
Image.MAX_IMAGE_PIXELS = None


class FlatImage:
    """Both a `Slide` and its only level."""

    reductions = (1,)

    def __init__(self, image: np.ndarray, header: Header) -> None:
        self._image = image
        self.header = header

    def pixels(self, level: int) -> Pixels:
        return self

    def expect(self, boxes: Iterable[Box], reduction: int) -> None:
        """Everything is decoded already."""

    def read(self, box: Box, reduction: int = 1) -> np.ndarray:
        canvas = np.full((box.height, box.width, 3), 255, np.uint8)
        x, y = max(box.x, 0), max(box.y, 0)
        part = self._image[y : box.y + box.height, x : box.x + box.width]
        canvas[y - box.y :, x - box.x :][: part.shape[0], : part.shape[1]] = part
        return canvas


def open_flat_image(path: Path) -> FlatImage:
    """Its dots per inch describe a print and not the tissue, so the image has no scale of its own."""
    with Image.open(path, formats=["JPEG", "PNG", "BMP", "WEBP", "JPEG2000"]) as image:
        if image.width * image.height > MAX_PIXELS:
            raise SlideError(
                f"It has {image.width} × {image.height} pixels, over the limit of {MAX_PIXELS:,} for a flat image. "
                "Convert it to a tiled TIFF, for instance with 'vips tiffsave --tile --pyramid'."
            )
        if image.mode not in ("RGB", "RGBA", "P"):
            raise SlideError(f"It is not a colour image (mode {image.mode}). Export it as 8-bit RGB.")
        header = Header([Level(*image.size, 1.0)], Box(0, 0, *image.size), icc_profile=image.info.get("icc_profile"))
        if image.mode == "RGB" and not image.has_transparency_data:
            return FlatImage(np.asarray(image), header)
        canvas, layer = Image.new("RGB", image.size, "white"), image.convert("RGBA")
        canvas.paste(layer, mask=layer)
        return FlatImage(np.asarray(canvas), header)
