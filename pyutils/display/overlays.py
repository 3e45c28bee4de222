"""Pictures of tissue with something drawn on: tiles at their stored coordinates, or attention."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from pyutils.display.drawing import data_uri
from pyutils.slides.grid import read_grid, spacing

# No stain is this colour.
OUTLINE = (0, 170, 40)
# A slide's thumbnail, and its grids, which give the scale.
Picture = tuple[Path, Sequence[Path]]


def overlay(thumbnail: Path, grid: Path | None, *, longest_px: int | None = None) -> Image.Image:
    """Give `longest_px` here: thin lines vanish if the picture is made smaller afterwards."""
    with Image.open(thumbnail) as stored:
        image = stored.copy()
    image.thumbnail((longest_px, longest_px) if longest_px else image.size)
    if grid is None:
        return image
    tiles, stamp = read_grid(grid)
    boxes = _boxes(image, tiles.corners, tiles.side, stamp["slide"]["bounds"])
    lines, covered = Image.new("L", image.size), Image.new("L", image.size)
    draw, fill = ImageDraw.Draw(lines), ImageDraw.Draw(covered)
    for box in boxes:
        fill.rectangle(box, fill=255)
        # Outlines of tiles a few pixels wide would hide the tissue, so those are tinted.
        if box[2] - box[0] < 8:
            draw.rectangle(box, fill=60)
        else:
            draw.rectangle(box, outline=255, width=1 if box[2] - box[0] < 40 else 2)
    rim = covered.filter(ImageFilter.BoxBlur(1)).point(lambda level: 255 * (0 < level < 255))
    image.paste(OUTLINE, mask=ImageChops.lighter(lines, rim))
    return image


def as_jpeg(image: Image.Image, *, longest_px: int | None = None) -> bytes:
    if longest_px:
        image = image.copy()
        image.thumbnail((longest_px, longest_px))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80, subsampling=0)
    return buffer.getvalue()


def jpeg_uri(image: Image.Image, *, longest_px: int | None = None) -> str:
    return data_uri(as_jpeg(image, longest_px=longest_px), "image/jpeg")


def heat_overlay(tile: Image.Image, heat: np.ndarray) -> Image.Image:
    """The tile in grey under a `(rows, columns)` map, which is scaled to its own range without its highest 2%."""
    scaled = ((heat - heat.min()) / max(np.quantile(heat, 0.98) - heat.min(), 1e-12)).clip(0, 1)
    colours = Image.fromarray(colormaps["inferno"](scaled, bytes=True)[..., :3])
    return Image.blend(tile.convert("L").convert("RGB"), colours.resize(tile.size, Image.Resampling.BICUBIC), 0.6)


def attention_map(corners: np.ndarray, attention: np.ndarray, top: int, picture: Picture | None) -> Image.Image:
    image, boxes = _canvas(corners, picture)
    draw, scaled = ImageDraw.Draw(image, "RGBA"), (attention - attention.min()) / max(np.ptp(attention), 1e-30)
    colours = colormaps["inferno"](scaled, alpha=0.6 if picture else 1, bytes=True).tolist()
    for box, colour in zip(boxes, colours, strict=True):
        draw.rectangle(box, fill=tuple(colour))
    for tile in np.argsort(-attention)[:top]:
        draw.rectangle(boxes[tile], outline="cyan", width=max(image.width // 300, 1))
    return image


def class_map(corners: np.ndarray, colours: Sequence[str], picture: Picture | None) -> Image.Image:
    """Each tile in its colour, which is written like `#0072b2`."""
    image, boxes = _canvas(corners, picture)
    painted = image.copy()
    draw = ImageDraw.Draw(painted)
    for box, colour in zip(boxes, colours, strict=True):
        draw.rectangle(box, fill=colour)
    return Image.blend(image, painted, 0.55) if picture else painted


def _canvas(corners: np.ndarray, picture: Picture | None) -> tuple[Image.Image, list[list[float]]]:
    """The slide's thumbnail in grey if there is one, or else white, and each tile's box on it."""
    if picture:
        with Image.open(picture[0]) as stored:
            image = stored.convert("L").convert("RGB")
        # Of several grids, the tiles are from the one that holds them all.
        grids = [read_grid(path) for path in picture[1]]
        wanted = set(map(tuple, corners.tolist()))
        grid, stamp = min(
            grids, key=lambda read: len(wanted.symmetric_difference(map(tuple, read[0].corners.tolist())))
        )
        side, bounds = grid.side, stamp["slide"]["bounds"]
    else:
        side = spacing(corners)
        bounds = dict(
            zip(("x", "y", "width", "height"), [*corners.min(axis=0), *np.ptp(corners, axis=0) + side], strict=True)
        )
        longest = max(bounds["width"], bounds["height"])
        image = Image.new(
            "RGB", (int(800 * bounds["width"] / longest) + 1, int(800 * bounds["height"] / longest) + 1), "white"
        )
    return image, _boxes(image, corners, side, bounds)


def _boxes(image: Image.Image, corners: np.ndarray, side: float, bounds: Mapping[str, float]) -> list[list[float]]:
    scale = np.array([image.width / bounds["width"], image.height / bounds["height"]])
    starts = (corners - (bounds["x"], bounds["y"])) * scale
    return list(np.hstack([starts, starts + side * scale]).round().tolist())
