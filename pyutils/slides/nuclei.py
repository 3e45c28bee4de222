"""Nuclei in tiles at 0.5 µm/px, as ellipses that fit the nuclear stain, with no learned model."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pyutils.slides.ellipses import FIT, Ellipses, find_ellipses

MPP = 0.5
MIN_AREA_UM2, MAX_AREA_UM2 = 6, 400
# Optical density of haematoxylin, eosin and what is neither, in red, green and blue (Ruifrok and Johnston, 2001).
_H, _E = np.array([0.65, 0.70, 0.29]), np.array([0.07, 0.99, 0.11])
UNMIXING = np.linalg.inv(np.column_stack([_H, _E, np.cross(_H, _E)])).astype(np.float32)
# Red less some green. It shows nuclei against any eosin better than the unmixed haematoxylin does.
NUCLEAR = np.array([[1.9, -0.57, 0]], np.float32)
# The least contrast that a slide is stretched to. Without it, tissue that has no nuclei would be given some.
LEAST_CONTRAST = 0.15
# Red cells and folds of muscle have edges too, but less nuclear stain than this.
LEAST_STAIN = 0.08
# Where nuclei are crisp, a poor fit is debris or part of a large one. Where they are crowded and faint, it is
# a nucleus. So a slide's cut-off lies this far below the score of its clear nuclei, and at most at the second.
BELOW_CLEAR, STRICTEST = 0.3, 0.65
# A lymphocyte's nucleus is short and roundish, and so dense that it fits its ellipse well.
LYMPHOCYTE_UM, ROUNDISH, CRISP = 6.2, 2, 0.75
SPINDLE = 2.5


@dataclass(frozen=True)
class Nuclei:
    labels: np.ndarray  # (height, width), 0 outside the nuclei
    area: np.ndarray  # µm²
    elongation: np.ndarray  # the long axis over the short
    darkness: np.ndarray  # mean haematoxylin
    lymphocytic: np.ndarray | None = None  # whether each is small, dense and round


def optical_density(tile: np.ndarray, glass: np.ndarray) -> np.ndarray:
    table = np.log10(glass / np.arange(1, 257)[:, None]).clip(0).astype(np.float32)
    return np.asarray(cv2.LUT(tile, table[:, None]))


def haematoxylin(density: np.ndarray) -> np.ndarray:
    """Smoothed over half a micron."""
    return np.asarray(cv2.GaussianBlur(cv2.transform(density, UNMIXING[:1]), (0, 0), 1))


def nuclear_threshold(samples: np.ndarray) -> float:
    """Otsu's threshold on a whole slide's haematoxylin inside tissue, so that it follows the slide's staining."""
    top = max(float(np.quantile(samples, 0.999)), 0.1)
    level, _ = cv2.threshold((samples / top * 255).clip(0, 255).astype(np.uint8), 0, 255, cv2.THRESH_OTSU)
    return max(float(level) / 255 * top, 0.1)


def slide_nuclei(densities: Sequence[np.ndarray], tissue: Sequence[np.ndarray]) -> list[Nuclei]:
    """For each of one slide's tiles, from its optical density and its mask. They share one contrast and cut-off."""
    stains = [cv2.GaussianBlur(cv2.transform(density, NUCLEAR), (0, 0), 1) for density in densities]
    inked = [_inked(density) for density in densities]
    usual, contrast = _levels(stains, [mask & ~ink for mask, ink in zip(tissue, inked, strict=True)])
    candidates = []
    for stain, ink in zip(stains, inked, strict=True):
        fits = find_ellipses((stain - usual) / contrast)
        candidates.append(fits.take(~ink[fits.y, fits.x] & (cv2.blur(stain, (3, 3))[fits.y, fits.x] > LEAST_STAIN)))
    scores = np.concatenate([fits.score for fits in candidates])
    clear = np.quantile(scores[scores > 0.5], 0.75) if (scores > 0.5).any() else 1
    cut_off = float(np.clip(clear - BELOW_CLEAR, FIT, STRICTEST))
    return [
        _described(fits.take(fits.score > cut_off), haematoxylin(density))
        for fits, density in zip(candidates, densities, strict=True)
    ]


def _inked(density: np.ndarray) -> np.ndarray:
    """Near surgical ink. Both stains absorb green most, where blue and green inks absorb red and black all alike."""
    red, green, blue = cv2.split(cv2.blur(density, (9, 9)))
    ink = ((red > 1.15 * green) & (red > 0.2)) | ((cv2.min(red, blue) > 0.85 * green) & (green > 0.4))
    return np.asarray(cv2.dilate(ink.view(np.uint8), np.ones((7, 7), np.uint8)).view(bool))


def _levels(stains: Sequence[np.ndarray], tissue: Sequence[np.ndarray]) -> tuple[float, float]:
    """The usual stain of a slide's tissue, and how far above that its dark nuclei are."""
    samples = np.concatenate([stain[::4, ::4][mask[::4, ::4]] for stain, mask in zip(stains, tissue, strict=True)])
    usual, dark = np.quantile(samples, [0.5, 0.97]) if len(samples) else (0, 0)
    return float(usual), float(np.hypot(dark - usual, LEAST_CONTRAST))


def _described(fits: Ellipses, stain: np.ndarray) -> Nuclei:
    labels = fits.drawn(stain.shape)
    darkness = _means(stain, labels, len(fits.x))
    short = 2 * fits.radius * np.sqrt(fits.elongation) * MPP <= LYMPHOCYTE_UM
    lymphocytic = short & (fits.elongation < ROUNDISH) & (fits.score > CRISP)
    return Nuclei(labels, np.pi * (fits.radius * MPP) ** 2, fits.elongation, darkness, lymphocytic)


def outlined_nuclei(labels: np.ndarray, stain: np.ndarray) -> Nuclei:
    """From the `(height, width)` labels of a segmenter, and the tile's haematoxylin."""
    labels = np.searchsorted(np.union1d(labels, 0), labels)
    count, places = int(labels.max()), np.indices(labels.shape)
    dy, dx = (axis - np.append(0, _means(axis, labels, count))[labels] for axis in (places[0], places[1]))
    # A pixel's own spread keeps a nucleus that is one pixel wide from being endlessly long.
    xx, yy, xy = (_means(product, labels, count) for product in (dx * dx + 1 / 12, dy * dy + 1 / 12, dx * dy))
    spread, area = np.hypot(xx - yy, 2 * xy), np.bincount(labels.ravel())[1:] * MPP**2
    elongation, darkness = np.sqrt((xx + yy + spread) / (xx + yy - spread)), _means(stain, labels, count)
    kept = (area >= MIN_AREA_UM2) & (area <= MAX_AREA_UM2)
    return Nuclei(np.append(0, kept.cumsum() * kept)[labels], area[kept], elongation[kept], darkness[kept])


def _means(values: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    inside = labels > 0
    pixels = np.bincount(labels[inside], minlength=count + 1)
    return np.asarray(np.bincount(labels[inside], values[inside], count + 1) / pixels.clip(1))[1:]
