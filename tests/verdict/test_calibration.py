"""Calibration, hazard ratios and added value against statsmodels, scikit-learn, lifelines and closed forms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import CoxPHFitter, KaplanMeierFitter
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, confusion_matrix, roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from pyutils.benchmark.competitors import score_fixed
from pyutils.predict.calibration import fit_calibration
from pyutils.predict.fixed import audited
from pyutils.predict.predictions import Predictions
from pyutils.verdict.calibration import calibration_of
from tests.fixtures.endpoints import Cohort
from tests.fixtures.studies import benchmark, flat


def audit(cohort, study, scores):
    study = replace(study, audited=pd.DataFrame({"0": scores}, cohort.ids)).knowing("0")
    return flat(score_fixed(audited("0", study), study, model="given"))


def estimate(row, name, limits=None):
    return [row[name], row[f"{limits or name}_low"], row[f"{limits or name}_high"]]


@pytest.fixture(scope="module")
def overconfident():
    """Simulated probabilities whose log odds are twice what they should be."""
    cohort = Cohort(0, patients=600)
    truth, probability = cohort.rng.random(600) < expit(cohort.morphology - 1), expit(2 * cohort.morphology - 1)
    known = pd.DataFrame({"size": cohort.morphology + cohort.rng.normal(0, 2, 600)}, cohort.ids)
    return truth, probability, audit(cohort, cohort.study(truth, known=known), probability)


def test_slope_intercept_and_brier_score_are_statsmodels_and_scikit_learns(overconfident):
    truth, probability, tables = overconfident
    (row,), family = tables["calibration"], sm.families.Binomial()
    line = sm.GLM(truth, sm.add_constant(logit(probability)), family).fit(tol=1e-12)
    shift = sm.GLM(truth, np.ones(600), family, offset=logit(probability)).fit(tol=1e-12)
    assert estimate(row, "slope") == pytest.approx([line.params[1], *line.conf_int()[1]])
    assert estimate(row, "intercept") == pytest.approx([shift.params[0], *shift.conf_int()[0]])
    assert row["slope_low"] < 0.5 < row["slope_high"]
    assert row["brier_low"] < row["brier"] == pytest.approx(brier_score_loss(truth, probability))
    curve = pd.DataFrame(tables["calibration_curves"])
    deciles = pd.DataFrame({"probability": probability, "observed": truth}).groupby(pd.qcut(probability, 10)).mean()
    np.testing.assert_allclose(curve[list(deciles)], deciles)


def test_the_calls_measures_have_wilsons_intervals_and_net_benefit_its_closed_form(overconfident):
    truth, probability, tables = overconfident
    (row,), ((tn, fp), (fn, tp)) = tables["calibration"], confusion_matrix(truth, probability > 0.5)
    counts = {"sensitivity": (tp, fn), "specificity": (tn, fp)}
    counts |= {"positive_predictive_value": (tp, fp), "negative_predictive_value": (tn, fn)}
    for name, (right, wrong) in counts.items():
        interval = proportion_confint(right, right + wrong, method="wilson")
        assert estimate(row, name) == pytest.approx([right / (right + wrong), *interval])
    benefit = {point["threshold"]: point for point in tables["net_benefit"]}
    (_, fp), (_, tp) = confusion_matrix(truth, probability >= 0.2)
    assert benefit[0.2]["net_benefit"] == pytest.approx((tp - fp / 4) / 600)
    assert benefit[0.2]["treat_all"] == pytest.approx(truth.mean() - (1 - truth.mean()) / 4)


def test_added_value_is_the_paired_difference_and_the_size_of_a_second_cohort_is_hanley_and_mcneils(overconfident):
    truth, probability, tables = overconfident
    known = {row["model"]: row for row in tables["known"]}
    assert (
        0
        < known["both"]["gain_low"]
        < known["both"]["gain"]
        == pytest.approx(known["both"]["auc"] - known["known"]["auc"])
    )
    area = roc_auc_score(truth, probability)
    assert tables["model_scores"][0]["auc"] == pytest.approx(area)
    spread = (area / (2 - area) - area**2) / (1 - truth.mean()) + (2 * area**2 / (1 + area) - area**2) / truth.mean()
    assert tables["model_scores"][0]["patients_needed"] == pytest.approx(spread * (1.96 / 0.05) ** 2, rel=0.25)


def test_scores_that_are_no_probabilities_are_never_calibrated_on_the_cohort_that_tests_them():
    study = (cohort := Cohort(0)).mutation(cohort.morphology, 0.3)
    tables = audit(cohort, study, cohort.morphology)
    assert {(row["probability"], row["call"]) for row in tables["model_predictions"]} == {(None, None)}
    assert (tables["calibration"], tables["skipped"][0]["what"]) == ([], "probabilities and calibration")


def test_probabilities_that_part_the_classes_have_no_slope():
    study = (cohort := Cohort(0)).study(cohort.morphology > 0)
    (row,) = audit(cohort, study, expit(cohort.morphology))["calibration"]
    assert (row["slope"], row["sensitivity"], row["specificity"]) == (None, 1, 1)


def test_hazard_ratios_and_numbers_at_risk_are_lifelines():
    study = (cohort := Cohort(0, patients=300)).survival(cohort.morphology + cohort.age, 0 * cohort.age)
    risk, time, event = 7 * (cohort.morphology + cohort.age / 2), study.targets["0"], study.events["0"]
    tables = audit(cohort, study, risk)
    frame = pd.DataFrame({"risk": risk / risk.std(ddof=1), "age": cohort.age, "time": time, "event": event})
    for row, columns in zip(tables["hazard_ratios"], (frame.drop(columns="age"), frame), strict=True):
        theirs = CoxPHFitter().fit(columns, "time", "event").summary.loc["risk"]
        expected = theirs[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]].tolist()
        assert estimate(row, "hazard_ratio", "ci") == pytest.approx(expected, rel=1e-4)
    highest = risk > np.quantile(risk, 2 / 3)
    for row in (row for row in tables["at_risk"] if row["tertile"] == 3):
        assert row["at_risk"] == np.sum(time[highest] >= row["time"])


def test_a_class_of_the_known_with_no_event_does_not_cost_the_adjusted_hazard_ratio():
    study = (cohort := Cohort(0)).survival(cohort.morphology, 0 * cohort.age)
    kinds = np.where(~study.events["0"] & (np.arange(200) < 15), "rare", np.where(cohort.age > 0, "a", "b"))
    study = replace(study, known=pd.DataFrame({"type": kinds}, cohort.ids, dtype=object))
    assert [row["ci_low"] > 1.5 for row in audit(cohort, study, cohort.morphology)["hazard_ratios"]] == [True, True]


def test_a_risk_is_lifelines_by_the_horizon_and_its_curve_kaplan_and_meiers():
    study = (cohort := Cohort(0, patients=400)).survival(cohort.morphology, 0 * cohort.age)
    endpoint, scores = study.endpoint("0", cohort.ids), 3 * cohort.morphology[:, None] + 5
    calibration = fit_calibration(endpoint, scores, (), np.ones(400, bool))
    frame = pd.DataFrame({"score": scores[:, 0], "time": endpoint.values, "event": endpoint.events})
    before = frame["time"][frame["time"] <= calibration.horizon].max()
    theirs = 1 - CoxPHFitter().fit(frame, "time", "event").predict_survival_function(frame, [before]).iloc[0]
    np.testing.assert_allclose(calibration.probabilities(scores)[:, 0], theirs, atol=0.002)
    tables = calibration_of(Predictions.of("0", "", cohort.ids, endpoint, scores).calibrated(calibration), study)
    assert tables.calibration[0].slope.value == pytest.approx(1, abs=0.01)
    first = tables.calibration_curves[0]
    lowest = frame.nsmallest(first.n, "score")
    theirs = KaplanMeierFitter().fit(lowest["time"], lowest["event"])
    high, low = 1 - theirs.confidence_interval_.loc[: calibration.horizon].iloc[-1]
    assert first.observed == pytest.approx((1 - theirs.predict(calibration.horizon), low, high))


def test_a_first_cohort_has_probabilities_calls_and_a_learning_curve_that_rises(rough_intervals):
    cohort = Cohort(0, patients=300, dimensions=100)
    values = cohort.embedding.values
    embedding = replace(cohort.embedding, values=values + cohort.rng.normal(0, 6, values.shape))
    tables = benchmark(cohort.classes(3 * cohort.morphology), embedding)
    for rows in (tables["model_predictions"], [row for row in tables["predictions"] if row["call"]]):
        by_patient = pd.DataFrame(rows).groupby("patient_id")
        np.testing.assert_allclose(by_patient["probability"].sum(), np.ones(300))
        assert set(by_patient["call"].first()) <= set("abcd") and by_patient["call"].nunique().max() == 1
    curve = tables["learning_curves"]
    assert [point["trained_on"] for point in curve] == [60, 120, 180, 240]
    assert curve[0]["score"] < curve[-1]["score"] == pytest.approx(tables["verdicts"][0]["auc"], abs=0.03)
