"""The test of attention and the choice of the lead, on simulated bags."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import scale

from pyutils.benchmark.harness import score
from pyutils.gecko.choice import attention_averages, attention_tests, choose, fold_candidates, lead_predictions
from pyutils.gecko.inputs import GeckoInputs
from pyutils.gecko.metrics import Predictions, metric_tables
from pyutils.gecko.predictions import probe_embeddings
from pyutils.gecko.probes import ridge_probe
from pyutils.gecko.settings import Choice, Settings
from pyutils.gecko.splits import Split, make_splits
from pyutils.gecko.tables import AttentionTest, Cell
from pyutils.predict.competitor import Competitor, site_folds
from pyutils.predict.study import Study
from pyutils.stats.folds import patient_folds
from pyutils.stats.ridge import Scaling, WholeRidge
from tests.fixtures.bags import concluded, fitted_by, scenario
from tests.fixtures.studies import flat


def passes(seed, attention_from, *, patients=120, tiles=32, dimensions=16):
    """The class lies in an eighth of each slide's tiles, and every slide has a stain."""
    rng, names = np.random.default_rng([seed, 25]), [f"p{at:03d}" for at in range(patients)]
    labels, planted = np.arange(patients) // 5 % 2, np.arange(tiles) < tiles // 8
    features = rng.normal(size=(patients, tiles, dimensions)) + rng.normal(0, 0.2, (patients, 1, dimensions))
    features[:, planted, 0] += 2 * labels[:, None] - 1
    by_slide = {
        name: attention_averages(attention_from(rng, planted), own, name, seed=seed)
        for name, own in zip(names, features, strict=True)
    }
    averages = {("method", key): {name: own[key] for name, own in by_slide.items()} for key in ("own", "shuffled")}
    averages["mean", "own"] = dict(zip(names, features.mean(axis=1), strict=True))
    slides, rows = pd.DataFrame({"patient_id": names, "label": np.array(list("AB"))[labels]}, names), []
    for fold in range(5):
        split = Split("evaluation", fold, slides.assign(train=np.arange(patients) % 5 != fold))
        for (method, key), own in averages.items():
            rows += probe_embeddings(split, method, {key: own}, ["A", "B"], Settings(), few_shots=False).tested
    (test,) = attention_tests(rows, ["A", "B"])
    return test.passed


@pytest.mark.parametrize("draws", [20, pytest.param(200, marks=pytest.mark.simulation)])
@pytest.mark.parametrize(
    ("attention_from", "lowest", "highest"),
    [
        (lambda rng, planted: softmax(0.3 * rng.normal(size=len(planted))), 0, 0.05),
        (lambda rng, planted: softmax(2 * rng.normal(size=len(planted))), 0, 0.05),
        (lambda rng, planted: softmax(0 * planted), 0, 0),
        (lambda rng, planted: softmax(2 * planted + 0.5 * rng.normal(size=len(planted))), 0.9, 1),
    ],
    ids=["mildly random", "sharply random", "even", "roughly on the planted tiles"],
)
def test_attention_passes_only_where_it_favours_the_tiles_with_the_class(attention_from, lowest, highest, draws):
    passed = sum(passes(seed, attention_from) for seed in range(draws))
    print(f"passed {passed} of {draws}")
    assert lowest <= passed / draws <= highest


@pytest.mark.parametrize("by", ["patient", "site"])
@pytest.mark.parametrize("sizes", [(150, 50), (110, 60, 30)])
def test_the_mean_has_the_benchmarks_auc_on_the_same_patients(by, sizes):
    rng, names = np.random.default_rng(0), pd.Index([f"p{at:03d}" for at in range(200)], name="slide_id")
    codes, classes = rng.permutation(np.repeat(range(len(sizes)), sizes)), list("ABC")[: len(sizes)]
    sites = pd.Series(rng.integers(12, size=200), names)
    values = rng.normal(size=(200, 60)) + 0.25 * rng.normal(size=(3, 60))[codes] + rng.normal(0, 0.5, (12, 60))[sites]
    values, folds = values * rng.lognormal(0, 2, 60), pd.Series(patient_folds(names, folds=5, seed=0))
    study = Study(pd.DataFrame({"y": codes}, names), folds, sites.astype(str), permutations=9, classes={"y": classes})
    (theirs,) = flat(score(Competitor("e", pd.DataFrame(values, names), "primary"), study, split=by))["scores"]

    inputs = GeckoInputs(classes=classes, labels=dict(zip(names, np.array(classes)[codes], strict=True)))
    slides = pd.DataFrame({"patient_id": names, "site": study.sites}, names)
    splits, _ = make_splits(inputs, slides, folds=5, by=by, cohort=slides.assign(fold=folds), benchmark=False, seed=0)
    vectors, rows = {"deep": dict(zip(names, values, strict=True))}, []
    for split in splits[1:]:
        rows += probe_embeddings(split, "mean", vectors, classes, Settings(), few_shots=False).tested
    assert [fold for _, fold in sorted((patient, part.fold) for part in rows for patient in part.labels.index)] == list(
        folds if by == "patient" else site_folds(study, list(names))
    )
    (ours,) = metric_tables(rows, classes, examples=0, seed=0).summary
    assert 0.6 < ours.auc.value == pytest.approx(theirs["auc"], abs=1e-6 if len(sizes) == 2 else 0.01)


def test_the_evidence_is_scikit_learns_leave_one_out():
    values, labels = np.random.default_rng(0).normal(size=(40, 9)), pd.Series(list("AB") * 20)
    values[::2, 0] += 2
    flags = (labels == "B").to_numpy(float)
    model = Ridge(WholeRidge(values).fit(flags[:, None])[0].penalty)
    expected = cross_val_predict(model, scale(values), flags, cv=LeaveOneOut())
    np.testing.assert_allclose(
        ridge_probe(values, labels, ["A", "B"])[1], softmax(2 * np.column_stack([1 - expected, expected]), axis=1)
    )


def scores_of(method, signal, fold, seed, scale=1):
    labels = pd.Series(list("AB") * 100, [f"p{seed}-{at:03d}" for at in range(200)])
    logits = np.random.default_rng([seed, len(method)]).normal(size=200) + signal * (labels == "B").to_numpy()
    scores = softmax(np.outer(scale * logits, [0, 1]), axis=1)
    return Predictions(Cell(method, "deep", None), fold, labels, scores, fewest_labels=9)


def test_a_fold_leaves_the_mean_only_for_a_method_that_is_surely_better_and_scales_do_not_spoil_the_lead():
    signals = {0: (2, 2), 1: (2, 4)}
    evidence, tested = (
        [
            part
            for fold, (mean, other) in signals.items()
            for part in (scores_of("mean", mean, fold, seed + fold), scores_of("other", other, fold, seed + fold, 0.01))
        ]
        for seed in (0, 10)
    )
    choices = list(fold_candidates(evidence, ["A", "B"], seed=0))
    assert [row.method for row in choices if row.chosen] == ["mean", "other"]
    rows = [*tested, *lead_predictions(choices, tested, evidence, ["A", "B"])]
    auc = {row.method: row.auc.value for row in metric_tables(rows, "AB", examples=0, seed=0).summary}
    assert auc["lead"] > auc["mean"] + 0.03


@pytest.mark.parametrize("draws", [20, pytest.param(400, marks=pytest.mark.simulation)])
def test_among_many_methods_that_are_no_better_the_mean_seldom_loses_the_lead(draws):
    methods = ["mean", *("m" * length for length in range(5, 25))]
    evidence = [scores_of(name, 1, fold, fold) for fold in range(draws) for name in methods]
    lost = sum(row.chosen and row.method != "mean" for row in fold_candidates(evidence, ["A", "B"], seed=0))
    print(f"lost {lost} of {draws}")
    assert lost / draws <= 0.05


def test_no_label_of_the_test_side_reaches_the_choice(tmp_path):
    job = scenario("stain", 0, train=60, test=30, tiles=40)[0]
    slides = job.split.slides
    flipped = replace(
        job,
        split=replace(
            job.split, slides=slides.assign(label=slides["label"].where(slides["train"], np.roll(slides["label"], 1)))
        ),
    )
    (first, choice), (second, _) = (
        concluded(fitted_by(own, "anchored", "abmil", "untrained"), job.bags, tmp_path) for own in (job, flipped)
    )
    pd.testing.assert_frame_equal(first["leads"], second["leads"])
    assert set(first["leads"]["method"]) == {"anchored", "abmil", "mean", "mean_prior", "top_k_prior"}
    assert (choice.lead != "mean", choice.passed, set(first["top_tiles"]["method"])) == (True, True, {choice.mapped})


def test_where_no_attention_passes_the_maps_are_the_concepts_own_and_their_tiles_agree_with_the_call(tmp_path):
    job = scenario("null", 0, train=40, test=30, tiles=40)[0]
    tables, choice = concluded(fitted_by(job, "anchored", "untrained"), job.bags, tmp_path)
    assert (choice.mapped, choice.passed, set(tables["attention"]["method"])) == ("untrained", None, {"untrained"})
    top = tables["top_tiles"].merge(tables["calls"], on="slide_id")
    # The count is of all tiles, since these agree even where there is nothing to find.
    for call in tables["calls"].itertuples():
        by_class = job.prior.concepts.class_means(job.prior(job.bags[call.slide_id].concept))
        classes = np.array(job.prior.concepts.classes)[by_class.argmax(axis=1)]
        assert (call.tiles, call.agreeing) == (40, (classes == call.call).sum())
    assert tables["calls"]["agreeing"].mean() < 0.95 * 40
    assert (top["class"] == top["call"]).mean() > 0.95
    assert (top["concept"].str[0] == top["class"]).all()


def test_with_no_labels_the_maps_are_never_geckos_own_and_a_named_lead_is_kept():
    assert choose("auto", [], [], {"anchored", "gecko"}) == Choice("gecko", "ensemble", "anchored", None)
    assert choose("auto", [], [], {"gecko"}).mapped == "untrained"
    assert choose("auto", [], [], {"mean_prior"}).mapped == "untrained"
    assert choose("anchored", [], [AttentionTest("anchored", 9, False, *[0.5] * 8)], set()).passed is False


@pytest.mark.parametrize("seed", range(10))
def test_rounding_does_not_move_a_probe_of_one_patient_a_class(seed):
    values = (rng := np.random.default_rng(seed)).normal(size=(12, 30))
    nudged = values + rng.normal(0, 1e-7, values.shape)
    probes = (ridge_probe(own[:2], pd.Series(["A", "B"]), ["A", "B"], Scaling(own))[0] for own in (values, nudged))
    np.testing.assert_allclose(*(probe(values) for probe in probes), atol=1e-5)
