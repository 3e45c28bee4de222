"""Find the tissue in an overview: whatever has colour against this slide's glass, and is not ink."""

from dataclasses import dataclass

import cv2
import numpy as np

from pyutils.slides.overview import Overview
from pyutils.task.errors import SlideError

# Optical density, log10(glass / pixel). Stain absorbs the colours unequally; shadows and dust absorb them alike.
MIN_COLOUR = 0.012
# Below this density, colour alone may be a haze of stain on the glass. Tissue also has texture: over five pixels
# its green varies by more than MIN_TEXTURE of 255.
PALE, MIN_TEXTURE = 0.06, 8
# Fat cells look like glass inside a thin net of membranes. Gaps up to their size count as tissue.
GAP_UM = 150
MIN_AREA_MM2 = 0.005
INK_MARGIN_UM, DARKEST = 30, 0.42
# Only ink that is darker than a grey of DARK_INK is followed, for tissue can be as dark as any other.
DARK_INK, STROKE_UM, MOST_STROKES = 115, 120, 8
# Some scanners paint what they did not scan black. No tissue or ink is this dark over so wide an area.
FILL_LEVEL, FILL_UM = 8, 60
# Glass whose colours differ by more than NEUTRAL of 255 is tinted. It is known by covering much of the slide evenly.
NEUTRAL, TINTED_SHARE = 24, 0.1
BROWN_SHARE = 0.25
NEIGHBOURS = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class TissueMask:
    """Each is `(height, width)` bool over the overview."""

    tissue: np.ndarray
    ink: np.ndarray
    black_fill: np.ndarray | None = None


def find_tissue(overview: Overview) -> TissueMask:
    image = overview.image
    black = cv2.inRange(image, (0, 0, 0), (FILL_LEVEL,) * 3) // 255
    if np.mean(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) < 60) > 0.9 and not _is_brightfield(image[black == 0]):
        raise SlideError("It is nearly black, like a fluorescence scan. Only brightfield H&E slides can be used.")
    fill = cv2.morphologyEx(black, cv2.MORPH_OPEN, _disc(FILL_UM, overview.mpp)).view(bool)
    if fill.any():
        image = np.where(fill[..., None], np.uint8(255), image)
    density = np.log10(glass_colour(image) / np.arange(1, 257)[:, None]).clip(0).astype(np.float32)
    textured = cv2.morphologyEx(cv2.extractChannel(image, 1), cv2.MORPH_GRADIENT, NEIGHBOURS) > MIN_TEXTURE
    stained, ink = np.empty((2, *image.shape[:2]), np.uint8)
    for top in range(0, len(image), 128):
        rows = slice(top, top + 128)
        red, green, blue = cv2.split(cv2.LUT(image[rows], density[:, None]))
        stained[rows], ink[rows] = _classify(red, green, blue, textured[rows])

    # A stroke is wider than a nucleus or a capillary, which can have the colour of ink.
    ink = _large(cv2.morphologyEx(ink, cv2.MORPH_OPEN, _disc(40, overview.mpp)), 0.02, overview.mpp)
    ink = _followed(ink, image, overview.mpp)
    ink = cv2.dilate(ink, _disc(2 * INK_MARGIN_UM, overview.mpp))
    tissue = _large(stained & ~ink, MIN_AREA_MM2 / 5, overview.mpp)
    gap = _disc(GAP_UM, overview.mpp)
    # Without the margin, tissue near the picture's edge would be joined to it.
    padded = cv2.morphologyEx(np.pad(tissue, len(gap)), cv2.MORPH_CLOSE, gap)
    tissue = _large(padded[len(gap) : -len(gap), len(gap) : -len(gap)] & ~ink, MIN_AREA_MM2, overview.mpp)
    # What could not be read is tiled too: its tiles are then dropped and counted, not quietly taken for glass.
    return TissueMask(tissue.view(bool) | overview.unreadable, ink.view(bool), fill)


def _followed(ink: np.ndarray, image: np.ndarray, mpp: float) -> np.ndarray:
    """The largest strokes, each as far as it runs. Over tissue ink changes its hue, but never gets lighter."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:MOST_STROKES]:
        stroke = labels == label
        if (lightest := np.quantile(image[stroke], 0.75, axis=0)).prod() < DARK_INK**3:
            dark = cv2.inRange(image, np.zeros(3), lightest + 5) // 255
            _, parts = cv2.connectedComponents(cv2.morphologyEx(dark, cv2.MORPH_OPEN, _disc(STROKE_UM, mpp)))
            ink = ink | np.isin(parts, np.setdiff1d(parts[stroke], [0]))
    return ink


def unlike_h_and_e(image: np.ndarray) -> bool:
    """Whether much of an overview's tissue is brown. Haematoxylin and eosin absorb green most, and DAB blue."""
    red, green, blue = np.log10(glass_colour(image) / (image[::2, ::2].reshape(-1, 3) + 1.0)).T
    stained = (green > PALE) & (np.maximum(green, blue) > 1.15 * red)
    return bool(stained.any() and np.mean(blue[stained] > green[stained]) > BROWN_SHARE)


def _is_brightfield(pixels: np.ndarray) -> bool:
    """Stained tissue and glass let some of every colour through. A fluorescent dye gives few."""
    return bool(len(pixels) and np.median(pixels.min(axis=1)) > 60)


def glass_colour(image: np.ndarray) -> np.ndarray:
    """The median RGB of smooth, bright pixels that are nearly grey or evenly tinted; white if there are too few."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    smooth = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, NEIGHBOURS) <= 4
    # Pure white is what an unscanned area was painted, and says nothing of the glass.
    candidates = image[smooth & (grey > 170) & (grey < 255)]
    sample = candidates[:: max(1, len(candidates) // 50_000)]
    neutral = sample[np.ptp(sample, axis=1) <= NEUTRAL]
    tinted = sample[(np.ptp(sample, axis=1) > NEUTRAL) & (sample.min(axis=1) > 180)]
    if len(tinted) > len(neutral):
        even = tinted[np.abs(tinted - np.median(tinted, axis=0)).max(axis=1) <= 6]
        if len(even) > len(neutral) and len(even) / len(sample) * len(candidates) >= TINTED_SHARE * grey.size:
            return np.asarray(np.median(even, axis=0) + 1)
    enough = len(neutral) * max(1, len(candidates) // 50_000) >= 0.005 * grey.size
    return np.median(neutral, axis=0) + 1 if enough and len(neutral) else np.full(3, 256.0)


def _classify(
    red: np.ndarray, green: np.ndarray, blue: np.ndarray, textured: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Stained pixels and ink pixels, from optical densities. Haematoxylin and eosin both absorb green most."""
    most, least = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    blue_or_green = (red > 1.4 * green) & (red > 0.15)
    black = (least > 0.3) & (most - least < 0.15 * most)
    # Tissue shows through a stroke and tints it. Stain alone is this dark only in dense nuclei, which are violet.
    over_tissue = (least > DARKEST) | ((least > 0.3) & ((red > 1.15 * green) | (blue > 1.1 * red)))
    # Red ink absorbs blue and spares red more than eosin does, and over tissue it lets next to no green through.
    red_ink = ((blue - 1.5 * red > 0.42 * green) & (green > 0.3)) | ((blue > 0.58 * green) & (green > 0.75))
    red_ink &= red < 0.35 * green
    ink = blue_or_green | black | over_tissue | red_ink
    coloured = (most - least > MIN_COLOUR + 0.1 * most) & (green > 0.6 * most)
    return coloured & (textured | (most > PALE)), ink


def _disc(diameter_um: float, mpp: float) -> np.ndarray:
    side = 2 * round(diameter_um / mpp / 2) + 1
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))


def _large(mask: np.ndarray, area_mm2: float, mpp: float) -> np.ndarray:
    """The connected parts of a 0/1 mask that have at least this area."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    keep = (stats[:, cv2.CC_STAT_AREA] * mpp**2 >= area_mm2 * 1e6).astype(np.uint8)
    keep[0] = 0
    return np.asarray(keep[labels])
