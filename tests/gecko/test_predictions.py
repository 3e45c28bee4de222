from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pyutils.gecko.checkpoint import Probe
from pyutils.gecko.conclusion import conclude
from pyutils.gecko.metrics import Predictions, metric_tables
from pyutils.gecko.predictions import Predicted
from pyutils.gecko.probes import concept_accuracy, draws, logistic_probe
from pyutils.gecko.report.section import chart_concepts
from pyutils.gecko.tables import Cell
from pyutils.tables.results import REPRESENTATION, PatientEmbedding
from tests.fixtures.bags import evaluated, scenario, stamp_for, text_concepts


def predicted(seed, sizes=(20, 50, 25), signal=1.0, method="gecko", fold=0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    scores = softmax(
        np.random.default_rng(seed).normal(size=(len(labels), len(sizes))) + signal * np.eye(len(sizes))[labels], axis=1
    )
    labels = pd.Series(np.array(list("ABC"))[labels], [f"p{n:03d}" for n in range(len(labels))])
    return Predictions(Cell(method, "concept", 0), fold, labels, scores, fewest_labels=0)


@pytest.mark.parametrize(
    ("classes", "dimensions", "standardise"), [("AB", 5, False), ("ABC", 90, False), ("AC", 90, True)]
)
def test_the_papers_probe_is_scikit_learns(classes, dimensions, standardise):
    rng = np.random.default_rng(0)
    values, labels = (
        rng.normal(2, rng.uniform(0.5, 2, dimensions), (70, dimensions)),
        pd.Series(rng.choice(list(classes), 40)),
    )
    expected = make_pipeline(
        StandardScaler() if standardise else "passthrough", LogisticRegression(tol=1e-9, max_iter=10_000)
    )
    found = logistic_probe(values[:40], labels, list("ABC"), standardise=standardise)(values[40:])
    np.testing.assert_allclose(
        found[:, ["ABC".index(c) for c in classes]],
        expected.fit(values[:40], labels).predict_proba(values[40:]),
        atol=5e-3,
    )


def test_shots_count_patients_are_nested_and_are_capped_by_a_small_class():
    labels = pd.Series(["A"] * 40 + ["B"] * 7, [f"p{n:02d}" for n in range(47)])
    drawn = {(shots, repeat): own for shots, repeat, own in draws(labels[::-1], seed=0)}
    assert (len(drawn), drawn[25, 3].value_counts().tolist(), drawn[5, 3].value_counts().tolist()) == (
        40,
        [25, 7],
        [5, 5],
    )
    assert set(drawn[1, 3].index) < set(drawn[5, 3].index) < set(drawn[10, 3].index)
    assert set(drawn[5, 3].index) != set(drawn[5, 4].index)


@pytest.mark.parametrize("sizes", [(20, 50), (164, 583, 186)])
def test_auc_is_scikit_learns_weighted_and_micro_stands_beside_its_constant(sizes):
    rows = predicted(0, sizes)
    (found,) = metric_tables([rows], list("ABC")[: len(sizes)], examples=0, seed=0).metrics
    scores = rows.scores
    assert found.auc.value == pytest.approx(
        roc_auc_score(rows.labels, scores[:, 1] if len(sizes) == 2 else scores, multi_class="ovr", average="weighted")
    )
    if len(sizes) == 3:
        assert found.auc_micro == pytest.approx(roc_auc_score(rows.labels, scores, multi_class="ovr", average="micro"))
        assert found.auc_micro_constant == pytest.approx(0.725, abs=0.001)


def test_the_interval_over_folds_covers_chance_on_null_data():
    covered = []
    for seed in range(60):
        rows = [predicted([seed, fold], (15, 25), 0, fold=fold) for fold in range(3)]
        (found,) = metric_tables(rows, "AB", examples=0, seed=seed).summary
        covered.append(found.auc.low < 0.5 < found.auc.high)
    assert 52 <= sum(covered) < 60


def test_a_patient_with_many_slides_counts_once():
    split = scenario("clean", 0, train=2, test=6, tiles=6)[0].split
    split = replace(split, slides=split.slides.assign(patient_id=["a", "b", "c", "d", "c", "e", "c", "f"]))
    vectors, labels = (
        {slide: np.array([at, 0]) for at, slide in enumerate(split.slides.index)},
        split.labels(train=False),
    )
    means = split.means(vectors, labels, train=False)
    assert dict(zip(labels.index, means[:, 0], strict=True)) == {"c": 4, "d": 3, "e": 5, "f": 7}


def test_concept_accuracy_is_scored_against_the_truth_and_agreement_against_the_prediction():
    wrong = Probe(np.array([[1, 1, -1, -1], [-1, -1, 1, 1.0]]), np.zeros(2))
    rows = concept_accuracy(
        np.array([[4, 3, 2, 1.0]]), pd.Series(["B"]), text_concepts(np.eye(4)), wrong, method="gecko", fold=0
    )
    found = {(row.measure, row.top): row.accuracy for row in rows}
    assert [found[name, 1] for name in ("unsupervised", "supervised", "agreement with the prediction")] == [0, 0, 1]
    assert found["unsupervised", 3] == pytest.approx(1 / 3)


@pytest.mark.parametrize(("signal", "warned"), [(1, True), (4, False)])
def test_training_that_is_no_better_than_the_untrained_prior_is_warned_of(signal, warned):
    tested = [
        predicted(0, signal=signal),
        predicted(1, signal=0, method="mean_prior"),
        predicted(2, method="top_k_prior"),
    ]
    notes = conclude(Predicted(tested), stamp_for("ABC", lead="gecko"))[0].notes
    assert ["Against top_k_prior" in note.reason for note in notes] == [True] * warned


def test_every_untrained_baseline_and_panther_finds_a_clean_signal():
    job = scenario("clean", 0, train=40, test=30, tiles=40)[0]
    tested = [part for method in ("untrained", "panther") for part in evaluated(replace(job, method=method)).tested]
    summary = metric_tables([part for part in tested if not part.cell.shots], "AB", examples=0, seed=0).summary
    best = pd.Series([row.auc.value for row in summary]).groupby([row.method for row in summary]).max()
    assert set(best.index) == {"mean", "mean_prior", "top_k_prior", "mi_zero", "conceppath_zero", "panther"}
    assert best.min() > 0.7, best


def test_another_encoders_slide_embeddings_are_a_baseline_if_they_cover_every_patient(tmp_path):
    job = scenario("null", 0, train=12, test=8, tiles=6)[0]
    rows = [PatientEmbedding(p, None, [float(label == "B")]) for p, _, label in job.split.slides.to_numpy()]
    REPRESENTATION.write(tmp_path / "whole", rows, {"features": "whole"})
    REPRESENTATION.write(tmp_path / "short", rows[1:], {"features": "short"})
    result = evaluated(replace(job, method="untrained"), others=[tmp_path / "whole", tmp_path / "short"])
    rows = [part for part in result.tested if part.cell.method == "mean:whole"]
    assert {row.auc.value for row in metric_tables(rows, "AB", examples=0, seed=0).metrics} == {1}
    assert [(note.what, note.status) for note in result.tables.notes] == [("mean:short", "skipped")]


def test_a_chart_is_named_by_the_concept_that_sets_it_apart_and_not_by_the_largest():
    values = {"loud": [9, 9.1, 9.1, 9], "left": [2, 2, 1, 1], "right": [0, 0, 0.1, 0.1]}
    rows = [
        {"patient_id": p, "concept": name, "class": "A", "value": v, "weight": 1}
        for name, own in values.items()
        for p, v in zip("abcd", own, strict=True)
    ]
    found = chart_concepts(
        pd.DataFrame({"patient_id": list("abcd"), "chart": ["C01", "C01", "C02", "C02"]}), pd.DataFrame(rows)
    )
    assert [row.concept for row in found if row.rank == 1] == ["left", "right"]
