"""Draw a piece of simulated H&E tissue: tumour, stroma and fat on glass."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

MPP = 0.5
TILE_PX = 224
# Optical density per unit of haematoxylin and of eosin, in red, green and blue.
STAINS = np.array([[0.62, 0.76, 0.30], [0.08, 0.92, 0.30]], np.float32)
CLUSTER_PX, NUCLEI_PER_CLUSTER = 64, 10


@dataclass(frozen=True)
class Staining:
    """What a hospital's laboratory and scanner add."""

    haematoxylin: float = 1.0
    eosin: float = 1.0
    blur_px: float = 0.7
    glass: tuple[int, int, int] = (244, 243, 245)


@dataclass(frozen=True)
class Tissue:
    """`glands` is the share of tumour cells that stand in rings; it changes neither their number nor their shape."""

    tumour: float
    fat: float
    glands: float
    nucleus_px: tuple[float, float] = (6.3, 4.3)  # the radii of a tumour nucleus


def draw_tissue(tissue: Tissue, staining: Staining, *, tiles: int, rng: np.random.Generator) -> np.ndarray:
    """`(height, width, 3)` uint8 at 0.5 µm/px, with about `tiles` tiles of tissue and a margin of glass."""
    return draw_section(tissue, staining, tiles=tiles, rng=rng)[0]


def draw_section(
    tissue: Tissue, staining: Staining, *, tiles: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The same, and the `(height, width)` mask of its tumour."""
    columns = math.ceil(math.sqrt(tiles))
    rows = max(1, round(tiles / columns))
    shape = ((rows + 2) * TILE_PX, (columns + 2) * TILE_PX)
    y, x = (
        np.linspace(-1 - 2 / n, 1 + 2 / n, side, dtype=np.float32)
        for n, side in zip((rows, columns), shape, strict=True)
    )
    section = y[:, None] ** 6 + x**6 < 1.45 + 0.2 * _noise(shape, 150, rng)

    field = _noise(shape, 190, rng)
    fat_below, tumour_above = np.quantile(field[section][::7], [tissue.fat, 1 - tissue.tumour])
    tumour, fat = section & (field > tumour_above), section & (field < fat_below)
    stroma = section & ~tumour & ~fat

    nuclei = np.zeros(shape, np.uint8)
    _tumour_nuclei(nuclei, tumour, tissue, rng)
    for point in _points(stroma, 42, rng):
        _ellipse(nuclei, point, (7, 2), rng.normal(0, 15), 200)
    fibres = cv2.resize(rng.standard_normal((shape[0] // 3, shape[1] // 40), np.float32), shape[::-1])
    vacuoles = np.zeros(shape, np.uint8)
    for point in _points(fat, 84, rng):
        _ellipse(vacuoles, point, rng.uniform(35, 41, 2), rng.uniform(0, 180), 255)

    grain = _noise(shape, 2.5, rng)
    haematoxylin = nuclei * np.float32(1 / 255) * (0.8 + 0.13 * grain) + np.float32(0.11) * tumour
    eosin = tumour * (0.2 + 0.02 * grain) + stroma * (0.26 + 0.07 * fibres) + np.float32(0.17) * fat
    eosin *= 1 - vacuoles * np.float32(1 / 255) * fat
    mixing = (STAINS * np.array([[staining.haematoxylin], [staining.eosin]], np.float32)).T
    density = cv2.transform(cv2.GaussianBlur(cv2.merge([haematoxylin, eosin]), (0, 0), staining.blur_px), mixing)
    light = cv2.exp(density * np.float32(-math.log(10))) * np.array(staining.glass, np.float32)
    return np.asarray(light.clip(0, 255).astype(np.uint8)), tumour


def _tumour_nuclei(canvas: np.ndarray, tumour: np.ndarray, tissue: Tissue, rng: np.random.Generator) -> None:
    """Nuclei stand side by side, in a ring or in two rows, so that a count of nuclei cannot tell the two apart."""
    around = np.linspace(0, 2 * np.pi, NUCLEI_PER_CLUSTER, endpoint=False)
    rows = np.array([across + 1j * along for across in (-11, 11) for along in 13 * np.arange(-2, 3)])
    for centre in _points(tumour, CLUSTER_PX, rng):
        turn = rng.uniform(0, np.pi)
        places, angles = (22 * np.exp(1j * around), around) if rng.random() < tissue.glands else (rows, 0 * around)
        places, angles = places * np.exp(1j * turn), angles + turn
        offsets = np.column_stack([places.real, places.imag])
        for offset, angle in zip(offsets, angles, strict=True):
            radii = rng.normal(tissue.nucleus_px, 0.35)
            _ellipse(canvas, centre + offset, radii, np.degrees(angle), rng.uniform(190, 255))


def _points(region: np.ndarray, pitch: int, rng: np.random.Generator) -> np.ndarray:
    """`(points, 2)` x and y of a jittered, staggered lattice, inside the region."""
    row, column = np.mgrid[: region.shape[0] // pitch - 1, : region.shape[1] // pitch - 1]
    points = np.column_stack([(column + row % 2 / 2).ravel(), row.ravel()]) + 0.5
    points = (points + rng.uniform(-0.07, 0.07, points.shape)) * pitch
    return np.asarray(points[region[points[:, 1].astype(int), points[:, 0].astype(int)]])


def _ellipse(canvas: np.ndarray, centre: np.ndarray, radii: object, degrees: float, value: float) -> None:
    box = (tuple(centre.tolist()), tuple((2 * np.asarray(radii, float)).tolist()), float(degrees))
    cv2.ellipse(canvas, box, float(value), cv2.FILLED, cv2.LINE_AA)


def _noise(shape: tuple[int, int], scale_px: float, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.standard_normal((int(shape[0] / scale_px) + 2, int(shape[1] / scale_px) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))
