"""RNA as a teacher, on simulated patients. `tests/benchmark/test_endpoint_levels.py` has the levels of its tests."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score

from pyutils.cohort.rna_sketch import rna_sketch
from pyutils.predict.endpoints import Endpoint
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.teacher import SQUARED_LENGTH, Teacher
from tests.fixtures.endpoints import Cohort
from tests.fixtures.studies import benchmark

RNG = np.random.default_rng(0)


def predicted(cohort, study):
    (predictions,) = Ensemble([cohort.embedding], study).predictions(study.endpoints(["0"], cohort.ids), cohort.ids)
    return predictions.values.to_numpy()


def test_a_lesson_is_the_blend_with_scikit_learns_leave_one_out_prediction_and_no_rna_keeps_the_label():
    ids, rna = [f"p{number}" for number in range(80)], RNG.normal(5, 1, (80, 200))
    label, train = (rna[:, :20].sum(axis=1) > 100).astype(float), np.arange(80) < 70
    (endpoint,) = Teacher(pd.DataFrame(rna, ids)[10:]).teaching({"": Endpoint(label)}, ids).values()
    lesson, known, values = endpoint.learned_from(train)[:, 0], label[10:70], rna[10:70] - rna[10:70].mean(axis=0)
    values *= np.sqrt(SQUARED_LENGTH / np.square(values).sum(axis=1).mean())
    ridge = RidgeCV(np.logspace(-2, 6, 17), scoring="neg_mean_squared_error").fit(values, known)
    alone = [
        RidgeCV([ridge.alpha_]).fit(np.delete(values, at, 0), np.delete(known, at)).predict(values[[at]])[0]
        for at in range(60)
    ]
    blend = 0.3 * known + 0.7 * np.array(alone)
    np.testing.assert_allclose(lesson[10:], np.polyval(np.polyfit(blend, known, 1), blend), atol=1e-8)
    np.testing.assert_array_equal(lesson[:10], label[:10])


@pytest.mark.parametrize("kind", ["mutation", "classes", "survival"])
def test_neither_the_rna_nor_the_label_of_a_test_patient_reaches_their_prediction(kind):
    cohort = Cohort(0)
    further = {"mutation": [0.3], "classes": [], "survival": [cohort.age]}[kind]
    study = cohort.taught(getattr(cohort, kind)(cohort.morphology, *further))
    rna, targets = study.teacher.sketch.copy(), study.targets.copy()
    rna.iloc[0], targets.iloc[0] = 50 * RNG.normal(size=60), targets["0"][targets["0"] != targets.iloc[0, 0]].max()
    before = predicted(cohort, study)
    for changed in ({"teacher": Teacher(rna)}, {"teacher": Teacher(rna), "targets": targets}):
        after = predicted(cohort, replace(study, **changed))
        np.testing.assert_allclose(after[0], before[0], rtol=0, atol=1e-9)
        assert not np.allclose(after[1:], before[1:], atol=1e-4)


def test_the_teacher_helps_with_a_noisy_label_and_does_no_harm_if_it_knows_nothing():
    gains = []
    for cohort in (Cohort(seed, patients=120, dimensions=200) for seed in range(10)):
        values = cohort.embedding.values
        cohort.embedding = replace(cohort.embedding, values=values + cohort.rng.normal(0, 8, values.shape))
        study = replace(cohort.mutation(0.7 * cohort.morphology, 0.3), fixed_folds=True)
        useless = replace(cohort.taught(study), teacher=Teacher(pd.DataFrame(RNG.normal(size=(120, 60)), cohort.ids)))
        plain, *others = (
            roc_auc_score(study.targets["0"], predicted(cohort, each))
            for each in (study, cohort.taught(study), useless)
        )
        gains.append(np.array(others) - plain)
    helped, unhelped = np.mean(gains, axis=0)
    assert (helped > 0.01, abs(unhelped) < 0.01) == (True, True), (helped, unhelped)


def test_the_taught_model_is_judged_and_saved_with_plain_ridge_beside_it_and_a_programme_is_not_taught(rough_intervals):
    cohort = Cohort(0)
    plain = cohort.study(cohort.morphology[:, None] + cohort.rng.normal(size=(200, 2)))
    tables, before = (
        benchmark(study, cohort.embedding) for study in (replace(cohort.taught(plain), clinical_targets=["0"]), plain)
    )
    assert {row["target"]: row["taught"] for row in tables["model_scores"]} == {"0": True, "1": False}
    assert [row for row in tables["scores"] if row["model"] == "ridge"] == before["scores"]
    (taught,), (ridge,) = (
        [row for row in tables["scores"] if (row["target"], row["features"], row["split"]) == ("0", name, "patient")]
        for name in ("encoder@taught", "encoder")
    )
    (paired,) = (row for row in tables["comparisons"] if row["features"] == "encoder@taught")
    assert taught["rho"] == tables["verdicts"][0]["rho"]
    assert (paired["against"], paired["difference"]) == ("encoder", pytest.approx(taught["rho"] - ridge["rho"]))
    same = [
        ours["weights"] == theirs["weights"] for ours, theirs in zip(tables["models"], before["models"], strict=True)
    ]
    assert same == [False, True]


def test_a_sketch_of_60000_genes_keeps_the_distances_and_depends_on_no_other_patient_or_order():
    expression = pd.DataFrame(RNG.normal(3, 1, (12, 60_000)), list("abcdefghijkl")).add_prefix("ENSG")
    sketch = rna_sketch(expression, list(expression.index))
    distances = [np.linalg.norm(np.diff(table, axis=0), axis=1) for table in (sketch, expression)]
    np.testing.assert_allclose(*distances, rtol=0.06)
    pd.testing.assert_frame_equal(rna_sketch(expression.iloc[::-1, ::-1], ["c"]), sketch.loc[["c"]])
