"""The baselines that learn from labels, on simulated bags."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax

from pyutils.benchmark.attention import score_attention
from pyutils.gecko.baselines import conceppath_zero
from pyutils.gecko.metrics import metric_tables
from pyutils.gecko.networks import ConcepPath, classifier
from pyutils.mil.bags import Bag
from pyutils.mil.supervised import kept_aside, outputs, regress
from pyutils.predict.competitor import Competitor
from tests.fixtures.bags import evaluated, scenario
from tests.fixtures.endpoints import Cohort
from tests.fixtures.studies import flat


@pytest.mark.parametrize("method", ["abmil", "conceppath"])
@pytest.mark.parametrize(("name", "low", "high"), [("clean", 0.9, 1), ("null", 0.35, 0.65)])
def test_the_labels_are_learned_only_where_the_tiles_carry_them(method, name, low, high):
    job, _ = scenario(name, 0, train=72, test=100, tiles=24, method=method)
    (row,) = metric_tables(evaluated(job).tested, ["A", "B"], examples=0, seed=0).summary
    assert row.shots is None
    assert low <= row.auc.value <= high


def test_no_label_of_the_test_side_reaches_the_weights():
    job, _ = scenario("null", 0, train=24, test=8, tiles=12, method="abmil")
    slides = job.split.slides.assign(label=lambda rows: rows["label"].where(rows["train"], "A"))
    first, second = (own.fit().model.weights for own in (job, replace(job, split=replace(job.split, slides=slides))))
    np.testing.assert_equal(first, second)


def test_whole_patients_of_every_class_decide_when_to_stop():
    patients = pd.Series([f"p{number // 2}" for number in range(80)])
    labels = pd.Series(["rare"] * 4 + ["single"] * 2 + ["common"] * 74)
    aside = kept_aside(patients, labels, seed=0)
    assert aside.groupby(patients).nunique().max() == 1
    assert labels[aside].value_counts().to_dict() == {"common": 12, "rare": 2}


def test_conceppath_with_nothing_learned_is_conceppath_zero(monkeypatch):
    monkeypatch.setattr("pyutils.gecko.networks.LEARNED_CONCEPTS", 0)
    job, _ = scenario("clean", 0, train=4, test=0, tiles=24)
    model, tiles = ConcepPath(job.prior), job.prior.concepts.joint(job.bags["s000"].concept)
    torch.nn.init.zeros_(model.adapter[2].weight)
    np.testing.assert_allclose(softmax(outputs(model, tiles)), conceppath_zero(tiles, job.prior.concepts), atol=1e-5)


def test_in_the_benchmark_attention_beats_the_mean_where_one_tile_carries_the_target():
    cohort = Cohort(0)
    tiles = cohort.rng.normal(size=(200, 16, 4)).astype(np.float32)
    tiles[:, 0, 0], tiles[:, 0, 1] = 5, cohort.morphology
    bags = {patient: Bag(own, own, None) for patient, own in zip(cohort.ids, tiles, strict=True)}
    study = cohort.study(np.column_stack([cohort.morphology, np.where(cohort.age > 1, np.nan, cohort.tissue)]))
    mean = Competitor("encoder", pd.DataFrame(tiles.mean(axis=1), cohort.ids), "primary")
    found = flat(score_attention(mean, partial(regress, bags, dict(zip(bags, bags, strict=True)), seed=0), study))
    planted, noise = found["scores"]
    assert (planted["rho"] > 0.8, abs(noise["rho"]) < 0.25, noise["n"]) == (True, True, (cohort.age <= 1).sum())
    assert planted["p"] is None
    assert found["comparisons"][0]["ci_low"] > 0


@pytest.mark.parametrize("method", ["abmil", "conceppath"])
def test_a_slide_gets_the_same_output_alone_and_beside_larger_ones(method):
    job = scenario("clean", 0, train=4, test=0, tiles=24)[0]
    model, bags = (
        classifier(method, 64, job.prior).eval(),
        [torch.tensor(job.bags["s000"].deep[:size] / 8) for size in (3, 24, 1)],
    )
    torch.testing.assert_close(model(bags), torch.cat([model([bag]) for bag in bags]))
