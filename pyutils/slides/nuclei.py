"""Find nuclei in a tile at 0.5 µm/px by classical means: a threshold on haematoxylin, split at its peaks."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

MPP = 0.5
MIN_AREA_UM2, MAX_AREA_UM2 = 6, 400
# Optical density of haematoxylin, eosin and what is neither, in red, green and blue (Ruifrok and Johnston, 2001).
_H, _E = np.array([0.65, 0.70, 0.29]), np.array([0.07, 0.99, 0.11])
UNMIXING = np.linalg.inv(np.column_stack([_H, _E, np.cross(_H, _E)])).astype(np.float32)


@dataclass(frozen=True)
class Nuclei:
    labels: np.ndarray  # (height, width), 0 outside the nuclei
    area: np.ndarray  # µm²
    elongation: np.ndarray  # the long axis over the short
    darkness: np.ndarray  # mean haematoxylin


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


def find_nuclei(stain: np.ndarray, threshold: float) -> Nuclei:
    """From a tile's `(height, width)` haematoxylin."""
    mask = cv2.morphologyEx((stain > threshold).view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    # Touching nuclei part where the mask narrows and the stain fades.
    depth = cv2.GaussianBlur(cv2.distanceTransform(mask, cv2.DIST_L2, 3) + 2 * stain * mask / threshold, (0, 0), 1.5)
    peaks = (depth >= cv2.dilate(depth, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11)))) & (mask > 0)
    count, seeds = cv2.connectedComponents(peaks.view(np.uint8))
    labels = np.zeros(stain.shape, np.int32)
    if count > 1:
        distance, (row, column) = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
        parts = cv2.connectedComponents(mask)[1]
        labels = np.where((mask > 0) & (parts == parts[row, column]) & (distance < 16), seeds[row, column], 0)

    y, x = np.nonzero(labels)
    label = labels[y, x]
    pixels = np.bincount(label, minlength=count)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(label, values, count) / pixels.clip(1))

    dx, dy = x - mean(x)[label], y - mean(y)[label]
    xx, yy, xy = mean(dx * dx) + 1 / 12, mean(dy * dy) + 1 / 12, mean(dx * dy)
    spread = np.hypot(xx - yy, 2 * xy)
    area = pixels * MPP**2
    kept = (area >= MIN_AREA_UM2) & (area <= MAX_AREA_UM2)
    elongation = np.sqrt((xx + yy + spread) / (xx + yy - spread))
    return Nuclei(np.where(kept[labels], labels, 0), area[kept], elongation[kept], mean(stain[y, x])[kept])
