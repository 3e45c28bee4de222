import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.patients import match_patients, without_features

STATUS = pd.DataFrame(
    [("1", "a", "ok"), ("2", "a", "failed"), ("3", "b", "failed"), ("4", "c", "ok"), ("5", "f", "ok")],
    columns=["slide_id", "patient_id", "status"],
).assign(site="x")


def test_every_patient_of_every_input_has_a_row_and_only_the_included_have_a_fold():
    inputs = Inputs(
        sites=dict.fromkeys("abcf"),
        expression=pd.DataFrame(index=list("abdf")),
        clinical=pd.DataFrame(index=list("ea")),
        gene_sets={"s": ["G"]},
    )
    patients = match_patients(inputs, STATUS, needs_target=True, folds=2, seed=0).set_index("patient_id")
    assert patients["reason"].dropna().to_dict() == {
        "b": "every slide failed",
        "c": "no tumour expression",
        "d": "not in the samplesheet",
        "e": "not in the samplesheet",
    }
    assert list(patients.index[patients["included"]]) == list(patients["fold"].dropna().index) == ["a", "f"]
    assert patients.loc["a", "n_slides"] == 1


def test_a_patient_whom_one_encoder_lacks_is_recorded():
    steps = pd.DataFrame({"slide_id": ["1", "5", "2", "5"], "encoder": ["u", "u", "v", "v"], "status": "ok"})
    assert [(row.id, row.scope) for row in without_features(["a", "f"], STATUS, steps)] == [("a", "v")]
