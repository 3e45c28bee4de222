"""Simulated strokes of ink over real tissue, and real tissue with none. It prints the manual's figures."""

import cv2
import numpy as np
import pytest
from PIL import Image

from pyutils.slides.grid import coverage, tile_grid
from pyutils.slides.opening import open_slide
from pyutils.slides.overview import Overview, read_overview
from pyutils.slides.slide import Box
from pyutils.slides.tiling import MAX_INK
from pyutils.slides.tissue import find_tissue, unlike_h_and_e

# The median colours of real strokes over tissue.
INKS = {"green": (54, 76, 90), "black": (86, 41, 64)}
# Each with its microns per pixel.
SLIDES = {
    "CMU-1-Small-Region.svs": 0.499,
    "OS-1-detail.ome.tif": 0.5,
    "TCGA-CR-7395-01A-01-TS1.svs": 0.25,
    "her2st_B4_HE.jpg": 0.688,
}


@pytest.fixture(scope="module")
def fields(public_data):
    """44 fields of TCGA's slides, each at the overview's scale and repeated to fill a square of 1 mm."""
    images = (np.asarray(Image.open(file))[:992, :992] for file in sorted(public_data.glob("tiles/*.jpg")))
    return [np.tile(cv2.resize(image, (31, 31), interpolation=cv2.INTER_AREA), (4, 4, 1)) for image in images]


def on_glass(field):
    image = np.pad(field, ((28, 28), (28, 28), (0, 0)), constant_values=243)
    return Overview(image, np.zeros(image.shape[:2], bool), Box(0, 0, *image.shape[:2]), 8)


def lost(overview, area=None):
    """For each tile in the `area`, or on the tissue, whether it is left out as ink."""
    mask, grid = (
        find_tissue(overview),
        tile_grid(overview.bounds, tile_um=112, mpp=overview.mpp * overview.image.shape[1] / overview.bounds.width),
    )
    inside = coverage(grid, mask.tissue | mask.ink if area is None else area, overview.bounds) > 0.5
    return (coverage(grid, mask.ink, overview.bounds) > MAX_INK)[inside]


@pytest.mark.parametrize("colour", INKS)
def test_most_tiles_under_a_stroke_are_left_out(fields, colour):
    """Ink lets a fixed share of each colour through, so a stroke is lighter over paler tissue."""
    through, removed = np.array(INKS[colour]) / np.median(np.reshape(fields, (-1, 3)), axis=0), []
    for field in fields:
        overview = on_glass(field)
        stroke = np.zeros(overview.unreadable.shape, bool)
        stroke[28:-28, 70:112] = True
        overview.image[stroke] = overview.image[stroke] * through
        removed += list(lost(overview, stroke))
    print(f"{colour}: {np.mean(removed):.0%} of {len(removed)} inked tiles are left out")
    assert np.mean(removed) > 0.5


@pytest.mark.parametrize("ink", [(207, 62, 92), (60, 100, 190)], ids=["red", "blue"])
def test_a_stroke_is_followed_from_the_glass_across_the_tissue(fields, ink):
    under, beside = [], []
    for field in fields:
        overview = on_glass(field)
        overview.image[:, 70:112] = overview.image[:, 70:112] * (np.array(ink) / 243)
        stroke, clean = np.zeros((2, *overview.unreadable.shape), bool)
        stroke[28:-28, 70:112] = clean[28:-28, 28:56] = clean[28:-28, 126:-28] = True
        under, beside = [*under, *lost(overview, stroke)], [*beside, *lost(overview, clean)]
    print(f"{np.mean(under):.0%} of {len(under)} inked tiles are left out, and {sum(beside)} of {len(beside)} others")
    assert (np.mean(under) > 0.95, sum(beside)) == (True, 0)


def test_clean_tissue_is_kept_and_looks_like_h_and_e(fields, public_data):
    slides = [read_overview(open_slide(public_data / "slides" / name), mpp=mpp) for name, mpp in SLIDES.items()]
    for name, overviews in (("fields", list(map(on_glass, fields))), ("slides", slides)):
        taken = np.concatenate(list(map(lost, overviews)))
        print(f"{name}: {taken.mean():.1%} of {len(taken)} clean tiles are left out")
        assert taken.mean() < 0.02
        assert not any(unlike_h_and_e(overview.image) for overview in overviews)
