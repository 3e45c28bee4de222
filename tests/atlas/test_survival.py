import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test, proportional_hazard_test

from pyutils.atlas.survival import survival_tables
from pyutils.atlas.tables import AtlasTables
from tests.fixtures.atlases import QUICK


def cohort(seed=0, patients=240, digits=0):
    rng = np.random.default_rng(seed)
    cases = pd.DataFrame({"pc1": rng.normal(0, 7, patients), "age": rng.normal(60, 10, patients)})
    cases = cases.assign(site=rng.choice(list("XYZ"), patients), subtype=rng.choice(list("ABC"), patients))
    death, end = (
        rng.exponential(40 * np.exp(-0.08 * cases["pc1"] - 0.02 * (cases["age"] - 60))),
        rng.uniform(5, 90, patients),
    )
    return cases.assign(time=np.minimum(death, end).round(digits), event=death < end)


def analysed(cases):
    rows, curves, _ = survival_tables("OS", cases, {"age": cases[["age"]]}, QUICK)
    table = AtlasTables.kinds()["survival"].table(rows).to_pandas()
    return table.set_index(["model", "term"]).sort_index(), pd.DataFrame(curves)


def fitted(cases, formula, **options):
    scaled = cases.assign(pc1=cases["pc1"] / cases["pc1"].std(), age=cases["age"] / cases["age"].std())
    return CoxPHFitter().fit(scaled, "time", "event", formula=formula, **options), scaled


@pytest.mark.parametrize("seed", range(3))
def test_cox_concordance_log_rank_and_curves_match_lifelines_with_tied_times(seed):
    cases = cohort(seed)
    rows, curves = analysed(cases)
    for model in ("pc1", "pc1 + age"):
        fit, _ = fitted(cases, model)
        expected = fit.summary[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]].sort_index()
        np.testing.assert_allclose(rows.loc[model, ["hazard_ratio", "ci_low", "ci_high", "p"]], expected, rtol=2e-3)
        row = rows.loc[model, "pc1"]
        assert row["c_low"] < row["c_index"] == pytest.approx(fit.concordance_index_, abs=1e-4)
    within = fitted(cases, "pc1", strata="site")[0]
    assert rows.loc[("pc1 within sites", "pc1"), "hazard_ratio"] == pytest.approx(
        within.hazard_ratios_["pc1"], rel=1e-3
    )
    gain = fitted(cases, "pc1 + subtype")[0].log_likelihood_ - fitted(cases, "subtype")[0].log_likelihood_
    assert rows.loc[("likelihood ratio of adding pc1 to subtype", "pc1"), "statistic"] == pytest.approx(
        2 * gain, abs=1e-3
    )

    tertile = pd.qcut(cases["pc1"], 3, labels=False) + 1
    expected = multivariate_logrank_test(cases["time"], tertile, cases["event"])
    assert rows.loc[("log-rank by tertile", "pc1"), "p"] == pytest.approx(expected.p_value)
    curve, own = curves[curves["tertile"] == 3][1:], cases[tertile == 3]
    np.testing.assert_allclose(
        curve["survival"], KaplanMeierFitter().fit(own["time"], own["event"]).predict(curve["time"]), atol=1e-12
    )


def test_the_check_of_proportional_hazards_matches_lifelines_and_sees_an_effect_that_reverses():
    cases = cohort(digits=8)
    expected = proportional_hazard_test(*fitted(cases, "pc1 + age"), time_transform="rank").summary["p"].sort_index()
    np.testing.assert_allclose(analysed(cases)[0].loc["pc1 + age", "p_proportional"], expected, atol=1e-3)
    cases.loc[cases["time"] > 15, "pc1"] *= -1
    assert "change over time" in analysed(cases)[0].loc[("pc1", "pc1"), "warning"]


def test_no_events_and_a_fit_that_does_not_converge_are_marked_rows():
    cases = cohort()
    rows, curves = analysed(cases.assign(event=False))
    assert (rows["reason"].item(), len(curves)) == ("there are no events among its 240 patients", 0)
    rows = analysed(cases.assign(time=cases["pc1"].rank(), event=True))[0]
    assert "does not converge" in rows.loc[("pc1", "pc1"), "reason"]
    assert (rows["p"].isna() == rows["reason"].notna()).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_handful_of_events_gives_a_warning_or_a_reason(seed):
    cases = cohort(seed, patients=16)
    rows = analysed(cases.assign(event=np.arange(16) < 2 + seed % 4))[0].reindex(columns=["p", "reason", "warning"])
    assert (rows["p"].isna() == rows["reason"].notna()).all()
    assert rows.loc[("pc1", "pc1"), ["reason", "warning"]].notna().any()


def test_a_covariate_is_fitted_on_those_who_have_it_and_cannot_take_the_place_of_pc1():
    cases = cohort()
    rows = survival_tables("OS", cases, {"pc1": cases["age"][40:].to_frame("pc1")}, QUICK)[0]
    ratios = {row.term: row.hazard_ratio.value for row in rows if row.model == "pc1 + pc1"}
    expected = fitted(cases[40:], "pc1 + age")[0].hazard_ratios_
    assert ratios == pytest.approx({"pc1": expected["pc1"], "pc1 (clinical)": expected["age"]}, rel=2e-3)
