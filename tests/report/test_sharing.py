"""The figures and rows of `share/`, from simulated patients."""

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from sklearn.metrics import roc_auc_score, roc_curve

from pyutils.benchmark.report.predictions import against_truth
from pyutils.benchmark.report.sharing import grouped_roc, grouped_scatter
from pyutils.display.curves import grouped_survival
from pyutils.stats.censored import FollowUp
from pyutils.stats.survival import kaplan_meier
from pyutils.store.memo import Memo

RNG = np.random.default_rng(0)


def numbers_of(observed, predicted):
    rows = pd.DataFrame({"observed": observed, "predicted": predicted, "class": None, "call": None})
    rows = rows.rename_axis("patient_id").reset_index()
    return against_truth(rows, (), name=("t", "e"), simulated=True, memo=Memo())[0].numbers.to_pandas()


@pytest.mark.parametrize("patients", [10, 14, 203])
def test_a_scatter_becomes_means_of_five_or_more(patients):
    predicted = RNG.normal(size=patients)
    observed = predicted + RNG.normal(size=patients)
    groups = grouped_scatter(numbers_of(observed, predicted), ("predicted", "t")).numbers.to_pandas()
    assert groups["patients"].min() >= 5
    parts = np.split(observed[predicted.argsort()], groups["patients"].cumsum()[:-1])
    np.testing.assert_allclose(groups["observed"], [part.mean() for part in parts])


@pytest.mark.parametrize("positives", [5, 13, 100])
def test_a_roc_curve_keeps_true_points_that_are_whole_groups_apart(positives):
    truth = np.arange(300) < positives
    scores = truth + RNG.normal(size=300)
    figure = grouped_roc(numbers_of(truth * 1.0, scores), ("roc", "t"))
    points = figure.numbers.to_pandas()
    steps = points[["false_positives", "true_positives"]].diff()[1:].to_numpy()
    assert (steps[steps > 0].min(), *steps.sum(axis=0)) >= (5, 300 - positives, positives)
    whole = set(zip(*roc_curve(truth, scores)[:2], strict=True))
    assert len(points) > 2
    assert set(zip(points["false_positive_rate"], points["true_positive_rate"], strict=True)) <= whole
    assert f"{roc_auc_score(truth, scores):.2f}" in figure.svg.decode()


def test_a_class_of_four_has_no_curve():
    assert not len(grouped_roc(numbers_of((np.arange(50) < 4) * 1.0, RNG.normal(size=50)), ("roc", "t")).numbers)


def test_survival_is_estimated_at_round_times_that_are_five_events_apart():
    times, died = RNG.exponential(30, 90), RNG.random(90) < 0.6
    curve = pd.DataFrame(kaplan_meier(FollowUp(times, died), np.ones(90, int))).rename(columns={"group": "tertile"})
    points = grouped_survival(curve, ("risk", "os")).numbers.to_pandas()
    events = np.histogram(times[died], points["time"])[0]
    assert len(points) > 2
    assert (events[events > 0].min() >= 5, (times > points["time"].max()).sum() >= 5) == (True, True)
    assert (points["time"] % 5 == 0).all()
    np.testing.assert_allclose(points["survival"], KaplanMeierFitter().fit(times, died).predict(points["time"]))
