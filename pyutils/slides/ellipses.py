"""Find dark ellipses in an image, by how well each of a bank of shapes fits the edges and the stain under it.

The edge term is the share of an ellipse's outline at which the image gets darker inwards. It does not depend on
contrast, so pale nuclei count as dark ones do. By the divergence theorem it is one convolution for each shape.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import scipy

# In pixels of 0.5 µm: nuclei of 8 to 100 µm².
STEP = 1.265
RADII = 2.6 * STEP ** np.arange(7)
# The long axis over the short, and the angle of the long one.
FORMS = np.array([(ratio, np.pi * at / n) for ratio, n in ((1, 1), (1.6, 4), (2.8, 6)) for at in range(n)])
# How far an ellipse can reach from its centre, and how much of the image is mirrored around it.
REACH, MARGIN = 20, 16
# On drawn nuclei the best fit lies this far inside the true outline, where the stain is darker.
INSIDE_PX = 0.7

# These were chosen on half of the labelled fields: see docs/evidence.md.
# Gradients weaker than this are noise.
FAINT = 0.03
# The weights of the stain inside, of size, and of elongation, beside the edge term's 1.
STAIN, SIZE, LENGTH = 0.25, 0.16, 0.16
# The smallest size also fits nucleoli and debris, and has this much taken off.
SPECK = 0.05
# A tumour nucleus may be pale inside its dark membrane, so the part this far inside the outline counts for less.
RIM_PX, HOLLOW = 3, 0.3
# The lowest score that is ever taken for a nucleus, and how much of one a better one may already cover.
FIT, OVERLAP = 0.42, 0.1


@dataclass(frozen=True)
class Ellipses:
    """Each is `(ellipses,)`, best first. `radius` is that of a circle of the same area."""

    x: np.ndarray
    y: np.ndarray
    radius: np.ndarray
    size: np.ndarray  # the nearest of `RADII`, and
    form: np.ndarray  # one of `FORMS`, by position
    score: np.ndarray

    @property
    def elongation(self) -> np.ndarray:
        return np.asarray(FORMS[self.form, 0])

    def take(self, chosen: np.ndarray) -> "Ellipses":
        return Ellipses(**{name: values[chosen] for name, values in vars(self).items()})

    def drawn(self, shape: tuple[int, ...]) -> np.ndarray:
        """Labels from 1, and 0 outside."""
        labels = np.zeros(shape, np.int32)
        for at in reversed(range(len(self.x))):
            ratio, angle = FORMS[self.form[at]]
            axes = [2 * float(self.radius[at] * ratio**power) - 1 for power in (0.5, -0.5)]
            cv2.ellipse(labels, ((int(self.x[at]), int(self.y[at])), axes, float(np.degrees(angle))), at + 1, -1)
        return labels


def find_ellipses(image: np.ndarray) -> Ellipses:
    """In `(height, width)` float32 that is 0 at the usual level of tissue and 1 in dark nuclei."""
    return _apart(_candidates(image), image.shape)


def _candidates(image: np.ndarray) -> Ellipses:
    """For each size, the places where it fits better than next to them."""
    scores = _scores(image)
    best = scores.max(axis=1)
    around = np.array([cv2.dilate(fit, np.ones((3, 3), np.uint8)) for fit in best])
    size, y, x = np.nonzero((best > FIT) & (best >= around))
    form = scores[size, :, y, x].argmax(axis=1)
    # The top of the parabola through the neighbouring sizes.
    middle = size.clip(1, len(RADII) - 2)
    smaller, same, larger = (scores[middle + step, form, y, x] for step in (-1, 0, 1))
    shift = (larger - smaller) / (2 * (2 * same - smaller - larger).clip(1e-6))
    radius = RADII[0] * STEP ** (middle + shift).clip(size - 0.5, size + 0.5) + INSIDE_PX
    return Ellipses(2 * x, 2 * y, radius, size, form, best[size, y, x])


def _apart(candidates: Ellipses, shape: tuple[int, ...]) -> Ellipses:
    """From the best down, each that better ones do not cover."""
    ranked = candidates.take(np.argsort(-candidates.score, kind="stable"))
    taken, kept, footprints = np.zeros(np.array(shape) // 2 + REACH + 1, bool), [], _footprints()
    allowed = (OVERLAP * footprints.sum(axis=(2, 3))).astype(int)[ranked.size, ranked.form]
    places = np.c_[ranked.y // 2, ranked.x // 2, ranked.size, ranked.form, allowed].tolist()
    for at, (y, x, size, form, most) in enumerate(places):
        if not taken[y + REACH // 2, x + REACH // 2]:
            window, inside = taken[y : y + REACH + 1, x : x + REACH + 1], footprints[size, form]
            if np.count_nonzero(window & inside) <= most:
                window |= inside
                kept.append(at)
    return ranked.take(np.array(kept, int))


def _scores(image: np.ndarray) -> np.ndarray:
    """`(radii, forms, rows, columns)` at every second pixel."""
    # Without the floor, a lumen's edge would count as a nucleus's.
    floored = np.maximum(image, np.float32(-0.4))
    across, down = _slope(floored, 1, 0), _slope(floored, 0, 1)
    # Not cv2.magnitude, whose last digit depends on where the arrays lie in memory.
    length = np.sqrt(across * across + down * down) + np.float32(FAINT)
    inwards = -_slope(across / length, 1, 0) - _slope(down / length, 0, 1)

    side = 4 * scipy.fft.next_fast_len(-(-(max(image.shape) + 2 * MARGIN) // 4), real=True)
    margins = [(MARGIN, side - MARGIN - extent) for extent in image.shape]
    edges, stain = (
        _spectrum(np.pad(layer, margins, "symmetric")) for layer in (inwards, np.minimum(image, np.float32(1.5)))
    )
    rows, columns = (slice(MARGIN // 2, (MARGIN + extent + 1) // 2) for extent in image.shape)
    scores = np.empty((len(RADII), len(FORMS), *edges[rows, columns].shape), np.float32)
    for radius, kernels, by_form in zip(RADII.tolist(), _kernels(side), scores, strict=True):
        spectrum = edges / (2 * np.pi * radius) + stain * (STAIN / (np.pi * radius**2))
        priors = SIZE * np.log(radius / 6) - SPECK * (radius == RADII[0]) - LENGTH * np.log(FORMS[:, 0])
        for kernel, prior, score in zip(kernels, priors.tolist(), by_form, strict=True):
            fit = cv2.idft(cv2.mulSpectrums(spectrum, kernel, 0), flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
            np.add(fit[rows, columns], prior, out=score)
    return scores


def _slope(image: np.ndarray, across: int, down: int) -> np.ndarray:
    return np.asarray(cv2.Sobel(image, -1, across, down, scale=1 / 8))


def _spectrum(square: np.ndarray) -> np.ndarray:
    """The frequencies that half the resolution has, in OpenCV's layout. Its transform is four times scipy's speed."""
    whole, kept = scipy.fft.rfft2(square), len(square) // 4
    low = np.concatenate([whole[:kept, : kept + 1], whole[-kept:, : kept + 1]])
    return np.asarray(cv2.dft(scipy.fft.irfft2(low, (2 * kept, 2 * kept))))


def _distances(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """`(forms, rows, columns)`: the radius of the ellipse of each form that passes through each point."""
    ratio, angle = FORMS.T[..., None, None]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return np.asarray(np.sqrt(along**2 / ratio + across**2 * ratio))


@lru_cache(maxsize=2)
def _kernels(side: int) -> list[list[np.ndarray]]:
    """For each radius, the spectra of its forms."""
    distances = _distances(*np.meshgrid(*[scipy.fft.fftfreq(side, 1 / side)] * 2, indexing="ij")).astype(np.float32)

    def filled(radius: float) -> np.ndarray:
        return ((radius - distances) / 1.5 + 0.5).clip(0, 1)

    return [[_spectrum(form) / 4 for form in filled(r) - HOLLOW * filled(r - RIM_PX)] for r in RADII.tolist()]


@lru_cache(maxsize=1)
def _footprints() -> np.ndarray:
    """`(radii, forms, rows, columns)` masks at every second pixel."""
    return np.asarray(
        _distances(*np.mgrid[-REACH : REACH + 1 : 2, -REACH : REACH + 1 : 2]) <= RADII[:, None, None, None]
    )
