"""Samples that grow until a slide's mean is stable, and tiles that an earlier run has."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from pyutils.encoders.engines import CpuEngine
from pyutils.encoders.sample import growing_samples, is_stable, squared_error
from pyutils.pooling.reduced import Reduced
from pyutils.slides.grid import tile_grid
from pyutils.slides.settings import Tiling
from pyutils.slides.slide import Box
from pyutils.slides.tiling import tile_slides
from pyutils.task.batch import StagedSlide
from tests.fixtures.encoding import MeanColour, embedder, encode, stored
from tests.fixtures.slides import corrupt, section, write_slide

GRID = tile_grid(Box(0, 0, 22400, 22400), tile_um=112, mpp=0.5)


def test_samples_are_nested_and_fall_evenly_on_the_slide():
    samples = list(growing_samples(GRID, "s"))
    assert all(set(smaller) < set(larger) for smaller, larger in pairwise(samples))
    assert (len(samples[0]), len(set(samples[-1]))) == (128, 10_000)
    counts = np.histogram2d(*GRID.corners[samples[3]].T, bins=4, range=[(0, 22400)] * 2)[0]
    assert counts.std() < np.sqrt(counts.mean()) / 2, "half the scatter of a random sample"


def test_the_stated_error_is_the_true_one_and_regions_of_like_tiles_need_fewer():
    rng, true, stated = np.random.default_rng(0), [], []
    tiles = rng.normal(size=(10_000, 32))
    for slide in range(40):
        sample = next(growing_samples(GRID, str(slide)))
        tiles = rng.permutation(tiles)
        true.append(np.square(tiles[sample].mean(axis=0) - tiles.mean(axis=0)).sum())
        stated.append(squared_error(tiles[sample], available=10_000))
    assert np.mean(stated) == pytest.approx(np.mean(true), rel=0.15)
    halves = 0.2 * tiles + (GRID.corners[:, [1]] > 14_000)
    assert [is_stable(own[sample], available=10_000, error=1 / 400) for own in (tiles, halves)] == [False, True]


def test_reliability_is_the_share_of_variance_that_is_not_error():
    rng = np.random.default_rng(0)
    means = dict(enumerate(rng.normal(size=(500, 20)) + rng.normal(0, 0.5, (500, 20))))
    assert Reduced(means, {}, dict.fromkeys(means, 20 * 0.25)).reliability == pytest.approx(0.8, abs=0.02)


class Counting(MeanColour):
    tiles = 0

    def forward(self, images):
        self.tiles += len(images)
        return super().forward(images)


def encoded(path, *, earlier=(), **record):
    """How many tiles went through the network, and the slide's row."""
    network = Counting()
    model = embedder(network)
    model.encoder, network.tiles = replace(model.encoder, **record), 0
    ((row,),) = encode([path], CpuEngine([model], threads=1), earlier=earlier)
    return network.tiles, row


@pytest.fixture
def slide(tmp_path):
    path = write_slide(tmp_path / "s.tif", np.tile(section(fat=0)[224:896, 224:896], (6, 6, 1)), downsamples=[1, 8])
    staged = StagedSlide("s", path, files=[path])
    (row,) = tile_slides([staged], tiling=Tiling(224, 0.5), out=tmp_path, threads=1)
    assert row.n_tiles == 324
    return path


def test_a_later_run_encodes_only_the_tiles_that_a_sample_lacks(slide):
    file = slide.parent / "features/stand_in/s.parquet"
    assert encoded(slide)[0] == 324
    whole = stored(slide)
    count, row = encoded(slide, sample_error=1 / 100)
    assert (count, row.n_tiles, row.n_dropped) == (128, 128, 0)
    assert encoded(slide, earlier=[file])[0] == 324 - 128
    for now, before in zip(stored(slide), whole, strict=True):
        np.testing.assert_allclose(now, before, rtol=1e-6)
    assert encoded(slide, earlier=[file], sample_error=1 / 100)[0] == 0
    assert encoded(slide, earlier=[file], weights_sha256="other")[0] == 324


def test_corrupt_tiles_count_against_the_sample_and_not_the_slide(slide):
    corrupt(slide, range(3))
    row = encoded(slide, sample_error=1e-9)[1]
    assert (row.n_tiles, row.n_dropped) == (316, 8)
