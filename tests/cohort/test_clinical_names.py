"""The usual names and codes of clinical tables, in one cohort and between two."""

import warnings

import pandas as pd
import pytest

import histosignal as hs
from pyutils.cohort.columns import read_columns, saved_columns
from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.options import TargetOptions
from pyutils.readers.clinical_names import AGE, GRADE, HISTOLOGY, STAGE, columns_for, meanings
from pyutils.readers.records import read_records
from pyutils.tables.results import SavedTarget
from pyutils.task.errors import InputError


@pytest.fixture
def read(public_data):
    def read_case(case, clinical, target, **wanted):
        folder = public_data / "failing_inputs" / case
        files = {"input": folder / "embeddings.csv", "clinical": folder / clinical}
        inputs = read_inputs(files, targets=[target], wanted=TargetOptions(**wanted))
        assert inputs.problems == []
        return inputs

    return read_case


@pytest.mark.parametrize(
    ("file", "target", "known", "covariates"),
    [
        (
            "cbioportal.tsv",
            "ER",
            ["Primary Tumor Grade", "Neoplasm Disease Stage American Joint Committee on Cancer Code", "Tumor Type"],
            [],
        ),
        ("cptac.csv", "ER", ["cptac_path/histologic_grade", "tumor_stage_pathological", "histology_diagnosis"], []),
        ("gdc.tsv", "days_to_death+days_to_last_follow_up:vital_status", ["figo_stage"], ["age_at_index"]),
        (
            "xena.tsv",
            "OS.time:OS",
            ["tumor_grade.diagnoses", "ajcc_pathologic_stage.diagnoses"],
            ["age_at_initial_pathologic_diagnosis"],
        ),
    ],
)
def test_each_portals_names_are_known_and_the_log_says_which(read, file, target, known, covariates):
    inputs = read("usual_clinical_names", file, target)
    assert list(inputs.known.dropna(axis=1)) == known
    assert list(() if inputs.prognostic is None else inputs.prognostic) == covariates
    (note,) = inputs.notes
    assert all(f"'{name}'" in note for name in known + covariates)
    assert ("No column was found for" in note) == (len(known) < 3)


def test_other_columns_are_not_taken_for_them():
    others = ["t_stage", "PATH_N_STAGE", "American Joint Committee on Cancer Tumor Stage Code", "staging_system"]
    others += ["sample_type", "age_at_death", "toxicity_grade", "percentage", "ajcc_staging_system_edition"]
    assert [columns_for(fact, others) for fact in (STAGE, GRADE, HISTOLOGY, AGE)] == [[]] * 4


def test_an_empty_column_does_not_hide_a_filled_one(read):
    stage = read("empty_stage_hides_filled", "clinical.tsv", "ER").known["Tumor Stage"]
    assert (stage.count(), stage.nunique()) == (60, 3)


def test_a_grade_that_could_not_be_assessed_is_no_level(read):
    grade = read("not_assessed_is_a_class", "clinical.csv", "pN").known["grade"]
    assert (grade.count(), grade.nunique()) == (51, 3)


@pytest.mark.parametrize(
    ("column", "codes", "others"),
    [
        ("nodes", {"pNX: cannot be assessed": None, "NX": None}, ["pN0", "N1a"]),
        ("Stage", {"STAGE X": None, "Not applicable": None}, ["STAGE IIA", "Stage I"]),
        ("grade", {"X": None, "GX": None}, ["1", "2"]),
        ("state", {}, ["TX", "NY", "Not applicable"]),
        ("Diagnosis Age", {">89": "89", "90+": "90", "90 or older": "90", "≥ 90": "90"}, ["55"]),
        ("size", {}, [">90", "5"]),
    ],
)
def test_a_code_is_read_only_in_its_kind_of_column(column, codes, others):
    assert meanings(column, [*codes, *others]) == codes


def test_one_cell_does_not_take_age_from_everyone(read, public_data, write):
    survival, folder = "OS_MONTHS:OS_STATUS", public_data / "failing_inputs/age_90_or_over"
    inputs = read(folder, "clinical.csv", survival, known=["AGE"])
    assert [(own["AGE"].count(), own["AGE"].max()) for own in (inputs.prognostic, inputs.known)] == [(60, 90)] * 2
    inputs = read(folder, write("c.csv", (folder / "clinical.csv").read_text().replace(">=90", "old")), survival)
    assert inputs.prognostic["AGE"].count() == 59
    assert [row.reason for row in inputs.exclusions] == ["its 'AGE' is no number"]


def test_one_indeterminate_patient_leaves_two_classes_here_and_under_a_saved_model(write):
    rows = [("Positive", 1)] * 8 + [("Negative", 0)] * 6 + [("Indeterminate", "Indeterminate")]
    records = read_records(write("c.csv", pd.DataFrame(rows, columns=["ER", "PR"]).to_csv(index_label="patient_id")))
    models = [SavedTarget("ER", None, ["negative", "positive"]), SavedTarget("PR", None)]
    for found in (read_columns(records, ["ER=Positive"]), saved_columns(records, models)):
        assert all(own.value_counts().to_dict() == {1: 8, 0: 6} for own in found.values.values())
        assert [row.id for row in found.exclusions] == ["14"] * len(found.values)
    with pytest.raises(InputError, match="Code it the same way"):
        saved_columns(records, [SavedTarget("ER", None, ["neg", "pos"])])
    assert (
        "needs 't' and 'e' in c.csv" in saved_columns(records, [SavedTarget("t:e", None, kind="survival")]).warnings[0]
    )


def test_a_second_cohort_is_scored_under_other_names_and_with_an_unknown_class(public_data, monkeypatch, capsys):
    monkeypatch.chdir(public_data / "failing_inputs/second_cohort_other_names")
    warnings.simplefilter("ignore", UserWarning)
    first, second = (pd.read_csv(f"{name}.csv", index_col=0) for name in ("embeddings", "second"))
    fitted = hs.benchmark(first, clinical="clinical.csv", targets=["ER", "OS_MONTHS:OS_STATUS"], permutations=99)
    assert "Already known: nothing. No column was found for grade" in capsys.readouterr().err
    assert "No usable column of grade, stage or type was found" in fitted.report.html
    for clinical, expected in (
        ("second_clinical.csv", [60, 60]),
        ("../second_cohort_equivocal/second_clinical.csv", [59, 0]),
    ):
        scores = hs.benchmark(second, clinical=clinical, apply=fitted, permutations=99).table(
            "benchmark/applied_scores"
        )
        assert scores.sort_values("target")["n"].tolist() == expected
