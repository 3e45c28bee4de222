import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pyutils.predict.endpoints import Endpoint
from pyutils.predict.permutation_test import PermutationTest
from pyutils.predict.study import Study
from pyutils.stats.permutation import (
    ENOUGH_HITS,
    normal_grid,
    normal_scores,
    p_value,
    permutation_blocks,
    until_certain,
)
from pyutils.stats.ridge import CrossValidatedRidge
from tests.stats.test_ridge import problem, scikit_learn


def shipped_null(model, target, **settings):
    study = Study(pd.DataFrame({"y": target}), pd.Series(), **settings)
    return PermutationTest(model).run_all({"y": Endpoint(target)}, study)["y"].null


@pytest.mark.parametrize(("patients", "dimensions"), [(40, 60), (400, 300), (400, 600)])
def test_the_null_is_what_a_loop_over_scikit_learn_and_scipy_gives_with_tied_targets(patients, dimensions):
    features, targets, folds = problem(0, patients, dimensions, missing=0.05)
    target = targets[:, 0].round()
    null = shipped_null(CrossValidatedRidge(features, folds), target, permutations=300, seed=3)[:15]
    (orders,) = permutation_blocks(patients, permutations=15, seed=3)
    expected = [stats.spearmanr(y, scikit_learn(features, y, folds))[0] for y in target[orders].T]
    np.testing.assert_allclose(null, expected, atol=1e-5)


def test_p_values_of_null_targets_are_uniform():
    features, _, folds = problem(1, 50, 30)
    model, rng = CrossValidatedRidge(features, folds), np.random.default_rng(0)
    p = []
    for seed in range(400):
        target = rng.exponential(size=50)
        rho = stats.spearmanr(target, model.predict(target[:, None])[:, 0])[0]
        p.append(p_value(rho, shipped_null(model, target, permutations=199, seed=seed)))
    assert stats.kstest(p, "uniform").pvalue > 0.01
    assert stats.binomtest(int(np.sum(np.array(p) <= 0.05)), 400, 0.05).pvalue > 0.01


def test_the_observed_value_and_its_equals_count():
    assert p_value(0.9, np.zeros(99)) == 0.01
    assert p_value(0.1 + 0.2, np.array([0.3, 0.0, 0.5])) == 0.75


def test_blocks_hold_distinct_permutations_and_longer_runs_extend_shorter_ones():
    short, long = (np.hstack(list(permutation_blocks(20, permutations=count, seed=1))) for count in (300, 700))
    assert (np.sort(long, axis=0) == np.arange(20)[:, None]).all()
    assert len(np.unique(long, axis=1).T) == 700
    np.testing.assert_array_equal(long[:, :300], short)


def test_permutations_within_strata_stay_there_and_reach_every_member():
    strata = np.array(list("abcabcaab"))
    (orders,) = permutation_blocks(9, permutations=200, seed=0, strata=strata)
    assert (np.sort(orders, axis=0) == np.arange(9)[:, None]).all()
    assert [set(row) for row in orders] == [set(np.flatnonzero(strata == own)) for own in strata]


@pytest.mark.parametrize("true_p", [0.5, 0.05, 0.0001])
def test_a_test_that_stops_early_has_besag_and_cliffords_p(true_p):
    draws = np.random.default_rng(0).random(10_000)
    hits = np.flatnonzero(draws >= 1 - true_p) + 1
    expected = ENOUGH_HITS / hits[ENOUGH_HITS - 1] if len(hits) >= ENOUGH_HITS else (1 + len(hits)) / 10_001
    assert p_value(1 - true_p, until_certain(np.array_split(draws, 37), 1 - true_p)) == expected
    assert expected == pytest.approx(true_p, rel=0.3, abs=3e-4)


def test_normal_scores_keep_the_order_and_are_the_same_numbers_for_every_column():
    rng = np.random.default_rng(0)
    values, strata = rng.poisson(2, (60, 5)), rng.integers(3, size=60)
    scores = normal_scores(values, strata, ties=rng.random(values.shape))
    for own in (strata == stratum for stratum in range(3)):
        order = np.argsort(scores[own], axis=0)
        assert (normal_grid(strata)[own] == np.take_along_axis(scores[own], order, axis=0).T).all()
        assert (np.diff(np.take_along_axis(values[own], order, axis=0), axis=0) >= 0).all()
