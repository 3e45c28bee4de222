"""Pictures of tissue with something drawn on: tiles at their stored coordinates, or attention."""

import io
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw

from pyutils.slides.grid import read_grid

OUTLINE = (0, 90, 60)


def overlay(thumbnail: Path, grid: Path | None) -> Image.Image:
    with Image.open(thumbnail) as stored:
        image = stored.copy()
    if grid is None:
        return image
    tiles, about = read_grid(grid)
    bounds = about["slide"]["bounds"]
    scale = np.array([image.width / bounds["width"], image.height / bounds["height"]])
    starts = (tiles.corners - (bounds["x"], bounds["y"])) * scale
    side = tiles.side * scale
    boxes = np.hstack([starts, starts + side]).round().tolist()
    lines = Image.new("L", image.size)
    draw = ImageDraw.Draw(lines)
    for box in boxes:
        # Outlines of tiles a few pixels wide would hide the tissue, so those are tinted.
        if side[0] < 8:
            draw.rectangle(box, fill=90)
        else:
            draw.rectangle(box, outline=255)
    image.paste(OUTLINE, mask=lines)
    return image


def as_jpeg(image: Image.Image, *, longest_px: int | None = None) -> bytes:
    if longest_px:
        image = image.copy()
        image.thumbnail((longest_px, longest_px))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def heat_overlay(tile: Image.Image, heat: np.ndarray) -> Image.Image:
    """The tile in grey under a `(rows, columns)` map, which is scaled to its own range without its highest 2%."""
    scaled = ((heat - heat.min()) / max(np.quantile(heat, 0.98) - heat.min(), 1e-12)).clip(0, 1)
    colours = Image.fromarray(colormaps["inferno"](scaled, bytes=True)[..., :3])
    return Image.blend(tile.convert("L").convert("RGB"), colours.resize(tile.size, Image.Resampling.BICUBIC), 0.6)
