import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from pyutils.stats.bootstrap import percentile_interval, resample_counts, resampled_auc, resampled_rho


def test_counts_give_the_rho_of_the_resample_itself_with_ties():
    a, b = np.random.default_rng(0).integers(9, size=(2, 40)).astype(float)
    counts = resample_counts(40, seed=0)[:30]
    expected = [stats.spearmanr(np.repeat(a, row), np.repeat(b, row))[0] for row in counts.astype(int)]
    np.testing.assert_allclose(resampled_rho(a, b, counts), expected, atol=1e-5)


def test_the_interval_matches_scipys_percentile_bootstrap():
    rng = np.random.default_rng(0)
    a = rng.normal(size=120)
    b = a + rng.normal(size=120)
    expected = stats.bootstrap(
        (a, b), lambda x, y: stats.spearmanr(x, y)[0], paired=True, method="percentile", n_resamples=3000, rng=rng
    )
    found = percentile_interval(resampled_rho(a, b, resample_counts(120, seed=0)))
    assert found == pytest.approx(tuple(expected.confidence_interval), abs=0.015)


def test_clusters_are_drawn_whole():
    counts = resample_counts(6, seed=0, clusters=np.array(list("abacbc")))
    np.testing.assert_array_equal(counts[:, [0, 1, 3]], counts[:, [2, 4, 5]])
    assert set(counts.sum(axis=1)) == {6}


@pytest.mark.parametrize("patients", [37, 20_000])
def test_each_resamples_auc_and_rho_are_scikit_learns_and_scipys_however_many_patients(patients):
    """Ranks are counted in 16 bits where they fit."""
    rng = np.random.default_rng(patients)
    scores, positive = rng.normal(size=patients).round(2), rng.random(patients) < 0.3
    scores, counts = scores + positive, resample_counts(patients, seed=0, resamples=3)
    areas = [roc_auc_score(positive, scores, sample_weight=row) for row in counts]
    np.testing.assert_allclose(resampled_auc(scores, positive, counts), areas, atol=1e-9)
    rhos = [stats.spearmanr(scores.repeat(row), positive.repeat(row))[0] for row in counts.astype(int)]
    np.testing.assert_allclose(resampled_rho(scores, positive, counts), rhos, atol=1e-4)
