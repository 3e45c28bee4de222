"""Imitations of other tools' predictions. Each must give the score that scikit-learn or lifelines gives its columns."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score

from histosignal.frames import as_parameter
from pyutils.cohort.stored import stored_inputs
from tests.fixtures.plans import checked, first_part


@pytest.fixture
def audit(public_data, tmp_path):
    """The problems if there are any, or else the inputs as the next step gets them."""

    def read(predictions, **given):
        cases, out = public_data / "failing_inputs", tmp_path / "checked"
        shutil.rmtree(out, ignore_errors=True)
        path = as_parameter("predictions", predictions, tmp_path)
        findings = checked(first_part(cases, predictions=path, **given), cases, out)[0]
        return " ".join(findings.problems) or stored_inputs(out)

    return read


def area(inputs):
    (name,) = inputs.columns
    truth = inputs.columns[name].dropna()
    return len(truth), round(roc_auc_score(truth, inputs.predictions[name][truth.index]), 3)


@pytest.mark.parametrize(
    ("file", "given", "expected"),
    [
        ("hard_calls_beside_probabilities/predictions.csv", {"predicted_by": "MSI=MSI_prob"}, (60, 0.946)),
        ("hard_calls_beside_probabilities/label_pred_prob.csv", {"predicted_by": "label=prob"}, (60, 0.946)),
        ("hard_calls_beside_probabilities/label_pred_prob.csv", {"predicted_by": "label=pred_label"}, (60, 0.667)),
        ("truth_and_score_columns/scores.csv", {"predicted_by": "true_label=score"}, (60, 0.946)),
        ("truth_and_score_columns/y_true_y_prob.csv", {"predicted_by": "y_true=y_prob"}, (60, 0.946)),
        ("classes_minus_one/two_classes.csv", {}, (60, 0.946)),
        ("predictions_with_training_rows/predictions.csv", {}, (20, 0.625)),
        ("predictions_with_training_rows/predictions.csv", {"subgroup": "split=test"}, (20, 0.625)),
        ("predictions_by_fold/stamp", {}, (60, 0.946)),
        ("predictions_by_fold/stamp/*/patient-preds.csv", {}, (60, 0.946)),
        ("predictions_by_fold/clam", {}, (49, 0.96)),
        ("predictions_by_fold/clam/fold_*.csv", {}, (49, 0.96)),
        ("predictions_by_fold/with_fold_column.csv", {}, (49, 0.96)),
        ("slideflow_predictions/patient_predictions.csv", {}, (60, 0.946)),
        ("slideflow_predictions/predictions.parquet", {}, (60, 0.946)),
        ("own_applied_predictions/applied_predictions.tsv", {}, (60, 0.805)),
    ],
)
def test_each_layout_gives_its_patients_and_its_area(audit, file, given, expected):
    assert area(audit(file, **given)) == expected


@pytest.mark.parametrize(
    ("file", "given", "message"),
    [
        (
            "hard_calls_beside_probabilities/predictions.csv",
            {},
            "--predicted_by '<truth>=<column>'.*MSI_pred, MSI_prob",
        ),
        ("hard_calls_beside_probabilities/label_pred_prob.csv", {}, "'pred_label' holds only the classes.*, prob"),
        ("truth_and_score_columns/y_true_y_prob.csv", {}, "--predicted_by.*y_pred, y_prob"),
        (
            "truth_and_score_columns/scores.csv",
            {"targets": "true_label"},
            "--predicted_by 'true_label=<column>'.*score",
        ),
        ("truth_and_score_columns/scores.csv", {"predicted_by": "true_label=p"}, "has no column 'p'"),
        ("truth_and_score_columns/scores.csv", {"predicted_by": "true_label=true_label"}, "the truth itself"),
        ("predicted_survival_time/predictions.csv", {"targets": "OS_MONTHS:OS_STATUS"}, "risk, which is high for an"),
        ("predictions_by_fold", {}, "no folds of one model"),
    ],
)
def test_where_it_would_have_to_guess_the_message_shows_what_to_name(audit, file, given, message):
    assert re.search(message, audit(file, **given))


def test_class_minus_one_has_its_own_column(audit, public_data):
    file = public_data / "failing_inputs/classes_minus_one/three_classes.csv"
    renamed = pd.read_csv(file).rename(columns=lambda name: name.replace("PTEN_", "score of "))
    for inputs in (audit(file), audit(renamed, predicted_by="PTEN=score of *")):
        truth = inputs.columns["PTEN"]
        scores = inputs.predictions.loc[truth.index, [f"PTEN={label}" for label in inputs.classes["PTEN"]]]
        assert roc_auc_score(truth == 0, scores["PTEN=-1"]) == pytest.approx(0.909, abs=0.001)
        whole = roc_auc_score(pd.get_dummies(truth), scores, average="weighted")
        assert whole == pytest.approx(0.883, abs=0.001)


def test_stamps_survival_is_a_risk_in_one_file_or_in_folds(audit, public_data, tmp_path):
    file = public_data / "failing_inputs/stamp_survival/patient-preds.csv"
    for fold, rows in pd.read_csv(file).iloc[:, :4].groupby(lambda row: row % 3):
        (folder := tmp_path / "stamp" / f"split-{fold}").mkdir(parents=True)
        rows.assign(**{f"cut_off=0.{fold}": None}).to_csv(folder / file.name, index=False)
    for inputs in (audit(file), audit(tmp_path / "stamp")):
        time, risk, event = (own["time:event"] for own in (inputs.columns, inputs.predictions, inputs.events))
        assert (len(time), round(concordance_index(time, -risk, event), 3)) == (60, 0.698)


RNG, IDS = np.random.default_rng(0), [f"p{number:02d}" for number in range(40)]
TRUTH, SCORE = RNG.normal(size=(2, 40))


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("patient-preds.csv", {"PATIENT": IDS, "size": TRUTH, "pred": SCORE, "loss": abs(TRUTH - SCORE)}),
        ("patient_predictions_val.parquet.gzip", {"patient": IDS, "size-y_true": TRUTH, "size-y_pred": SCORE}),
        ("mine.csv", {"patient_id": IDS, "size": TRUTH, "size_predicted": SCORE}),
    ],
)
def test_a_number_is_predicted_in_each_layout_and_found_in_its_folder(audit, tmp_path, name, columns):
    (folder := tmp_path / "tool").mkdir()
    (pd.DataFrame.to_parquet if "parquet" in name else pd.DataFrame.to_csv)(pd.DataFrame(columns), folder / name)
    inputs = audit(folder)
    np.testing.assert_allclose([inputs.columns["size"], inputs.predictions["size"]], [TRUTH, SCORE])


def test_two_columns_that_could_each_be_the_prediction_are_refused(audit):
    frame = pd.DataFrame({"size": TRUTH, "P_size": SCORE, "pred_size": -SCORE}, IDS)
    assert "P_size, pred_size could each predict 'size'" in audit(frame)


def test_a_patient_is_held_out_only_in_the_folds_that_had_none_of_their_slides(audit):
    rows = pd.DataFrame({"patient_id": IDS, "size": TRUTH, "P_size": SCORE, "slide_id": "a"})
    sides = np.array(["test"] * 20 + ["Train"] * 15 + ["val"] * 5)
    folds = [rows.assign(fold=fold, set=own, P_size=SCORE + fold) for fold, own in enumerate([sides, sides[::-1]])]
    inputs = audit(pd.concat([*folds, folds[0][:1].assign(slide_id="b", set="train")]))
    np.testing.assert_allclose(inputs.predictions["size"], np.append(SCORE[1:20], SCORE[20:] + 1))
    assert "by 'set'" in inputs.exclusions[0].reason


def test_our_own_classes_and_survival_are_read_without_the_training_patients(audit):
    kinds, time, event = np.array(list("abc"))[np.arange(40) % 3], np.exp(TRUTH), np.arange(40) % 2 == 0
    rows = pd.DataFrame({"features": "uni", "patient_id": IDS, "in_training": np.arange(40) < 4})
    parts = [
        rows.assign(target="kind", predicted=SCORE + at, observed=(kinds == label) * 1.0, **{"class": label})
        for at, label in enumerate("abc")
    ]
    table = pd.concat([*parts, rows.assign(target="days:died", predicted=SCORE, observed=time, event=event)])
    inputs = audit(table)
    assert [inputs.classes["kind"][int(code)] for code in inputs.columns["kind"]] == list(kinds[4:])
    found = [
        inputs.predictions["kind=c"],
        *(own["days:died"] for own in (inputs.predictions, inputs.columns, inputs.events)),
    ]
    np.testing.assert_allclose(found, np.array([SCORE + 2, SCORE, time, event])[:, 4:])
    assert "several models, for 'features' is conch, uni" in audit(pd.concat([table, table.assign(features="conch")]))
