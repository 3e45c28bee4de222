from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.utils import concordance_index

from pyutils.display.curves import thirds_figure
from pyutils.stats.censored import FollowUp
from pyutils.stats.survival import NOT_CONVERGED, NoFit, c_index, cox_regression, kaplan_meier, numbers_at_risk


def cohort(patients=300):
    """Times are rounded, so that many are tied and some are 0."""
    rng = np.random.default_rng(0)
    terms = {"score": rng.normal(3, 7, patients), "treated": 1.0 * (rng.random(patients) < 0.3)}
    sites, leaving = rng.integers(3, size=patients), rng.uniform(5, 90, patients)
    death = rng.exponential(60 * np.exp(0.5 * terms["treated"] - 0.08 * terms["score"] - sites / 2))
    return FollowUp(np.minimum(death, leaving).round(), death < leaving, sites), terms


@pytest.mark.parametrize("strata", [None, "site"])
def test_hazard_ratios_are_lifelines_for_a_standard_deviation_or_for_a_class(strata):
    follow_up, terms = cohort()
    cases = pd.DataFrame(terms).assign(time=follow_up.time, event=follow_up.event, site=follow_up.strata)
    cases["score"] /= cases["score"].std()
    theirs = CoxPHFitter().fit(cases, "time", "event", formula="score + treated", strata=strata)
    fit = cox_regression(follow_up if strata else replace(follow_up, strata=None), terms)
    expected = theirs.summary.loc[list(terms), ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]]
    np.testing.assert_allclose([[*term.ratio, term.p] for term in fit.terms], expected, rtol=2e-3)
    assert fit.log_likelihood == pytest.approx(theirs.log_likelihood_)


def test_a_model_that_cannot_be_fitted_says_why():
    follow_up, terms = cohort()
    one = replace(follow_up, event=np.arange(300) == 0)
    assert cox_regression(one, terms) == NoFit("there is one event among its 300 patients")
    assert cox_regression(follow_up, terms | {"constant": np.full(300, 2.0)}) == NoFit(NOT_CONVERGED)


def test_the_c_index_is_lifelines_and_inside_its_interval():
    follow_up, terms = cohort()
    value, low, high = c_index(follow_up, terms["score"], seed=0, resamples=200)
    assert value == pytest.approx(concordance_index(follow_up.time, -terms["score"], follow_up.event))
    assert 0.5 < low < value < high < 1


def test_the_curves_are_lifelines():
    follow_up, _ = cohort()
    for group, curve in pd.DataFrame(kaplan_meier(follow_up, follow_up.strata)).groupby("group"):
        members = follow_up.of(follow_up.strata == group)
        theirs = KaplanMeierFitter().fit(members.time, members.event)
        assert (curve["survival"].iloc[0], curve["time"].iloc[-1]) == (1, members.time.max())
        np.testing.assert_allclose(curve["survival"][1:], theirs.predict(curve["time"][1:]), atol=1e-12)
        assert curve["at_risk"].tolist() == theirs.event_table["at_risk"][curve["time"]].tolist()


@pytest.mark.parametrize("unit", [0, 1 / 365, 1, 30])
def test_numbers_at_risk_count_those_still_followed_at_a_few_shared_times(unit):
    follow_up, _ = cohort()
    follow_up = replace(follow_up, time=follow_up.time * unit)
    counts = numbers_at_risk(follow_up, follow_up.strata)
    assert len(counts) == 3 * len({count.time for count in counts}) <= 3 * 8
    for count in counts:
        assert count.at_risk == np.sum((follow_up.time >= count.time) & (follow_up.strata == count.group))


def test_the_figure_has_every_number_at_risk():
    follow_up, _ = cohort()
    curves, counts = (
        pd.DataFrame(table(follow_up, follow_up.strata + 1)).rename(columns={"group": "tertile"})
        for table in (kaplan_meier, numbers_at_risk)
    )
    svg = thirds_figure(curves, ["risk"], time="months", of="risk", at_risk=counts).svg.decode()
    assert all(f">{text}</text>" in svg for text in ["Number at risk", *counts["at_risk"]])
