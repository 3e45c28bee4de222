import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pyutils.benchmark.harness import score_targets
from tests.stats.test_ridge import problem, scikit_learn


@pytest.fixture
def cohort():
    features, targets, folds = problem(0, 60, 25)
    ids = [f"p{number:02d}" for number in range(60)]
    return pd.DataFrame(features, ids), pd.DataFrame(targets[:, :2], ids, ["signal", "noise"]), pd.Series(folds, ids)


def test_a_planted_signal_reaches_the_floor_and_noise_does_not(cohort):
    scores = score_targets(*cohort, permutations=199, seed=0)
    assert (scores["signal"].p, scores["signal"].p_at_floor) == (0.005, True)
    assert scores["signal"].ci_low < scores["signal"].rho < scores["signal"].ci_high
    assert scores["noise"].p > 0.05
    assert scores["noise"].null_mean < 0


def test_patients_who_lack_a_target_or_features_leave_that_score_and_keep_the_shared_folds(cohort):
    features, targets, folds = cohort
    targets.iloc[:7, 0] = np.nan
    scores = score_targets(features.iloc[:-3], targets, folds, permutations=9, seed=0)
    kept = slice(7, -3)
    predicted = scikit_learn(features[kept], targets["signal"][kept], folds[kept])
    assert (scores["signal"].n, scores["noise"].n) == (50, 57)
    assert scores["signal"].rho == pytest.approx(stats.spearmanr(predicted, targets["signal"][kept])[0], abs=1e-10)


def test_row_order_and_threads_change_nothing(cohort):
    plain = score_targets(*cohort, permutations=50, seed=0)
    shuffled = [table.sample(frac=1, random_state=seed) for seed, table in enumerate(cohort)]
    for target, score in score_targets(*shuffled, permutations=50, seed=0, threads=2).items():
        np.testing.assert_equal(vars(score), vars(plain[target]))


def test_what_cannot_be_scored_has_a_reason_and_the_rest_goes_on(cohort):
    features, targets, folds = cohort
    targets["flat"], targets["rare"] = 1.0, targets["signal"][:5]
    scores = score_targets(features, targets, folds, permutations=9, seed=0)
    assert "same in every patient" in scores["flat"].reason
    assert "only 5 patients" in scores["rare"].reason
    assert scores["signal"].reason is None
    assert "same features" in score_targets(features * 0, targets, folds, permutations=9, seed=0)["signal"].reason
