from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import permutation_test, rankdata, spearmanr
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from pyutils.atlas.model import build_atlas, load_atlas, save_atlas
from pyutils.atlas.paths import geodesics, with_trend
from pyutils.atlas.settings import Settings, Skipped
from pyutils.atlas.tables import ChartPath
from tests.fixtures.atlases import simulated_study

PATH = ChartPath("P01", "C01", "C02", [], 1.0)


@pytest.fixture(scope="module")
def embeddings():
    return simulated_study(patients=300)[0].embeddings


def test_planted_clusters_become_the_charts():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(6), 25)
    atlas = build_atlas(pd.DataFrame(3 * rng.normal(size=(6, 20))[cluster] + rng.normal(size=(150, 20))), Settings())
    assert adjusted_rand_score(cluster, atlas.home) == 1


def test_every_chart_has_its_minimum_and_overlap_adds_a_fifth_or_a_radius(embeddings):
    atlas = build_atlas(embeddings, Settings(charts=20))
    sizes = np.bincount(atlas.home)
    assert sizes.min() >= 15
    np.testing.assert_array_equal(atlas.members.sum(axis=1), sizes + sizes // 5)
    wide = build_atlas(embeddings, Settings(charts=20, overlap_rule="radius"))
    distance = np.linalg.norm(embeddings - embeddings[wide.home == 0].mean(), axis=1)
    np.testing.assert_array_equal(wide.members[0], distance <= 1.2 * distance[wide.home == 0].max())
    np.testing.assert_array_equal(wide.home, atlas.home)


def test_axes_are_scikit_learns_and_the_ordering_is_their_length(embeddings):
    placed = build_atlas(embeddings, Settings()).place(embeddings)
    expected = PCA(3, svd_solver="full").fit_transform(embeddings)
    np.testing.assert_allclose(placed[["pc1", "pc2", "pc3"]], expected, atol=1e-8)
    length = np.linalg.norm(expected, axis=1)
    np.testing.assert_allclose(placed["ordering"], (length - length.min()) / np.ptp(length), atol=1e-8)


def test_orderings_on_the_graph_and_paths_follow_an_arc_that_doubles_back():
    rng = np.random.default_rng(0)
    along = np.linspace(0, 1, 400)
    arc = np.column_stack([6 * np.sin(5 * along), 4 * np.cos(5 * along), np.zeros((400, 3))])
    embeddings = pd.DataFrame(arc + rng.normal(0, 0.05, arc.shape))
    atlas = build_atlas(embeddings, Settings(ordering="graph", neighbours=2))
    placed = atlas.place(embeddings)
    assert abs(spearmanr(placed["ordering_graph"], along)[0]) > 0.99 > abs(spearmanr(placed["pc1"], along)[0])
    assert abs(spearmanr(placed["ordering_diffusion"], along)[0]) > 0.97
    assert abs(spearmanr(placed["ordering_random"], along)[0]) < 0.15


def test_paths_are_the_shortest_under_the_mean_of_two_metrics(embeddings):
    atlas = build_atlas(embeddings, Settings())
    shortest = np.where(np.eye(len(atlas.names)), 0, np.inf)
    for a, b in atlas.edges:
        step = atlas.coordinates[atlas.home == a].mean(axis=0) - atlas.coordinates[atlas.home == b].mean(axis=0)
        shortest[a, b] = shortest[b, a] = np.sqrt(step @ (atlas.metrics[a] + atlas.metrics[b]) @ step / 2)
    direct = shortest.copy()
    for via in range(len(shortest)):
        shortest = np.minimum(shortest, shortest[:, [via]] + shortest[[via]])
    assert len(geodesics(atlas)) == 9
    for path in geodesics(atlas):
        walked = direct[path.charts[:-1], path.charts[1:]].sum()
        assert walked == pytest.approx(path.length) == pytest.approx(shortest[path.start, path.end])


@pytest.mark.parametrize(("charts", "p"), [(2, 1), (3, 1 / 3), (4, 1 / 12), (5, 1 / 60)])
def test_charts_in_perfect_order_have_their_exact_p_and_five_are_needed(charts, p):
    found = with_trend(PATH, np.arange(charts) ** 2)
    assert (found.p, found.monotonic, found.reason is None) == (pytest.approx(p), charts == 5, charts == 5)


@pytest.mark.parametrize("charts", [6, 8, 9, 12])
def test_a_paths_p_is_scipys_whether_its_orders_are_counted_or_drawn(charts):
    ordering, steps = np.random.default_rng(charts).integers(6, size=charts), np.arange(charts) - (charts - 1) / 2
    expected = permutation_test(
        [rankdata(ordering)], lambda ranks, axis: ranks @ steps, permutation_type="pairings", n_resamples=40_320, rng=0
    )
    assert with_trend(PATH, ordering).p == pytest.approx(expected.pvalue, rel=1e-12)


@pytest.mark.parametrize("ordering", ["pca_norm", "diffusion"])
def test_a_saved_atlas_is_whole_and_places_its_own_patients_where_they_are(embeddings, tmp_path, ordering):
    atlas = build_atlas(embeddings, Settings(ordering=ordering))
    save_atlas(atlas, tmp_path / "atlas.parquet", {"features": "simulated"})
    loaded, about = load_atlas(tmp_path / "atlas.parquet")
    assert (about["format_version"], about["features"]) == (1, "simulated")
    for field in fields(atlas):
        np.testing.assert_array_equal(getattr(loaded, field.name), getattr(atlas, field.name), strict=True)
    placed = loaded.place(embeddings)
    np.testing.assert_array_equal(placed["home"], atlas.home)
    np.testing.assert_allclose(placed.groupby("home")["ordering"].mean(), atlas.chart_ordering)
    assert placed["unusual"].mean() <= 0.02 < 0.9 < loaded.place(embeddings + 5)["unusual"].mean()


def test_too_few_patients_and_equal_embeddings_are_refused_with_the_reason(embeddings):
    with pytest.raises(Skipped, match=r"needs 60 patients .* there are 59"):
        build_atlas(embeddings[:59], Settings())
    with pytest.raises(Skipped, match="fewer than 3 directions"):
        build_atlas(embeddings * 0, replace(Settings(), min_chart=3))
