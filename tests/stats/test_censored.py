import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from lifelines.utils import concordance_index
from statsmodels.duration.hazard_regression import PHReg

from pyutils.stats.censored import FollowUp, concordance
from pyutils.stats.cox import CoxModel
from pyutils.stats.survival import kaplan_meier


def follow_up(seed, patients=300):
    """Times are rounded, so that many are tied."""
    rng = np.random.default_rng(seed)
    covariates, strata = rng.normal(size=(patients, 3)) * [1, 10, 0.1], rng.integers(3, size=patients)
    death = rng.exponential(np.exp(-covariates @ [0.7, -0.03, 0] - strata))
    leaving = rng.exponential(size=patients)
    return FollowUp(np.minimum(death, leaving).round(2) + 0.01, death <= leaving, strata), covariates


@pytest.mark.parametrize("seed", range(3))
def test_the_cox_model_is_statsmodels(seed):
    cohort, covariates = follow_up(seed)
    train = np.arange(300) < 250
    known = cohort.of(train)
    theirs = covariates @ PHReg(known.time, covariates[train], known.event, strata=known.strata).fit().params
    ours = cohort.log_hazard(covariates, train)
    np.testing.assert_allclose(ours - ours.mean(), theirs - theirs.mean(), atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_residuals_times_covariates_are_statsmodels_score(seed):
    cohort, covariates = follow_up(seed)
    model, weights = PHReg(cohort.time, covariates, cohort.event, strata=cohort.strata), np.array([0.2, 0.01, -1])
    expected = CoxModel(cohort.time, cohort.event, covariates, cohort.strata).likelihood(covariates @ weights).expected
    np.testing.assert_allclose((cohort.event - expected) @ covariates, model.score(weights))
    np.testing.assert_allclose(cohort.residuals() @ covariates, model.score(0 * weights))


@pytest.mark.parametrize("seed", range(3))
def test_concordance_is_lifelines_with_ties_and_in_a_resample(seed):
    cohort, covariates = follow_up(seed)
    risk, drawn = covariates[:, 0].round(1), np.random.default_rng(seed).integers(300, size=300)
    counts = np.array([np.ones(300), np.bincount(drawn, minlength=300)])
    expected = [concordance_index(cohort.time[own], -risk[own], cohort.event[own]) for own in (slice(None), drawn)]
    np.testing.assert_allclose(concordance(cohort.time, cohort.event, risk, counts), expected)


def test_the_curve_is_lifelines():
    cohort, _ = follow_up(0)
    points, theirs = kaplan_meier(cohort, np.zeros(300, int)), KaplanMeierFitter().fit(cohort.time, cohort.event)
    times = [point.time for point in points]
    np.testing.assert_allclose([point.survival for point in points], theirs.predict(times), atol=1e-12)
    assert [point.at_risk for point in points] == theirs.event_table["at_risk"][times].tolist()
