import numpy as np
from scipy import stats

from pyutils.stats.permutation import null_spearman, p_value, permutation_blocks
from pyutils.stats.ridge import CrossValidatedRidge
from tests.stats.test_ridge import problem, scikit_learn


def test_the_null_is_what_a_loop_over_scikit_learn_and_scipy_gives_with_tied_targets():
    features, targets, folds = problem(0, 40, 60, missing=0.05)
    target = targets[:, 0].round()
    null = null_spearman(CrossValidatedRidge(features, folds).predict, target, permutations=15, seed=3)
    (orders,) = permutation_blocks(40, permutations=15, seed=3)
    expected = [stats.spearmanr(y, scikit_learn(features, y, folds))[0] for y in target[orders].T]
    np.testing.assert_allclose(null, expected, atol=1e-10)


def test_p_values_of_null_targets_are_uniform():
    features, _, folds = problem(1, 50, 30)
    model, rng = CrossValidatedRidge(features, folds), np.random.default_rng(0)
    p = []
    for seed in range(400):
        target = rng.exponential(size=50)
        rho = stats.spearmanr(target, model.predict(target[:, None])[:, 0])[0]
        p.append(p_value(rho, null_spearman(model.predict, target, permutations=199, seed=seed)))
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
