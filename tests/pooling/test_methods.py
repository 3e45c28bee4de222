import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal

from pyutils.pooling import methods
from pyutils.pooling.methods import METHODS, NoPositions, Tiles

RNG = np.random.default_rng(0)
TILES = Tiles(RNG.normal(1, 1, (70, 12)).astype(np.float32), RNG.uniform(0, 5000, (70, 2)), 8000)


def attention(embeddings):
    v, u, w = (torch.tensor(weights, dtype=torch.float64) for weights in methods.attention_weights(12, 0))
    unit = torch.nn.functional.normalize(torch.tensor(embeddings, dtype=torch.float64))
    return ((torch.tanh(unit @ v) * torch.sigmoid(unit @ u)) @ w).softmax(0).numpy() @ embeddings


def test_gated_attention_is_its_formula_and_is_not_the_mean():
    np.testing.assert_allclose(methods.gated_attention(TILES, 0), attention(TILES.embeddings), atol=1e-5)
    assert np.abs(methods.gated_attention(TILES, 0) - methods.mean(TILES, 0)).max() > 0.05


def test_graph_attention_matches_dense_matrices():
    distances = np.linalg.norm(TILES.corners[:, None] - TILES.corners, axis=2)
    unit = TILES.embeddings / np.linalg.norm(TILES.embeddings, axis=1, keepdims=True)
    step = (unit @ unit.T).clip(1e-6) * (distances.argsort(axis=1).argsort(axis=1) <= 8)
    step /= step.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(methods.graph_attention(TILES, 0), attention(step @ step @ TILES.embeddings), atol=1e-5)


def test_top_k_takes_the_fifty_most_unusual_norms_on_both_sides():
    embeddings = np.vstack([np.tile([10.0, 0], (200, 1)), np.tile([0, 18.0], (25, 1)), np.tile([0, 2.0], (25, 1))])
    np.testing.assert_allclose(methods.top_k(Tiles(embeddings), 0), [0, 10])


def test_the_spatial_kernel_is_a_gaussian_of_a_quarter_of_the_slides_width():
    weights = multivariate_normal(TILES.corners.mean(axis=0), 2000**2).pdf(TILES.corners)
    np.testing.assert_allclose(methods.spatial_kernel(TILES, 0), np.average(TILES.embeddings, 0, weights), atol=1e-6)


@pytest.mark.parametrize("name", METHODS)
def test_order_changes_nothing_and_one_tile_is_itself(name):
    reversed_tiles = Tiles(TILES.embeddings[::-1], TILES.corners[::-1], 8000)
    np.testing.assert_allclose(METHODS[name](reversed_tiles, 0), METHODS[name](TILES, 0), atol=1e-5)
    np.testing.assert_allclose(
        METHODS[name](Tiles(TILES.embeddings[:1], TILES.corners[:1]), 0), TILES.embeddings[0], atol=1e-6
    )


@pytest.mark.parametrize("name", ["graph_attention", "spatial_kernel"])
def test_methods_that_need_positions_say_so(name):
    with pytest.raises(NoPositions):
        METHODS[name](Tiles(TILES.embeddings), 0)
