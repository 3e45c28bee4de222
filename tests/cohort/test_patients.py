import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.options import CohortJob
from pyutils.cohort.patients import match_patients, without_features
from pyutils.tables.features import Step
from pyutils.tables.results import SlideStatus

STATUS = [
    SlideStatus(slide_id=slide, patient_id=patient, status=status, site="x")
    for slide, patient, status in zip("12345", "aabcf", ("ok", "failed", "failed", "ok", "ok"), strict=True)
]


def test_every_patient_of_every_input_has_a_row_and_only_the_included_have_a_fold():
    inputs = Inputs(
        sites=dict.fromkeys("abcf"),
        expression=pd.DataFrame(index=list("abdf")),
        with_clinical=list("ea"),
        gene_sets={"s": ["G"]},
    )
    patients = pd.DataFrame(match_patients(inputs, STATUS, CohortJob(needs_target=True, folds=2, seed=0))).set_index(
        "patient_id"
    )
    assert patients["reason"].dropna().to_dict() == {
        "b": "every slide failed",
        "c": "no tumour expression",
        "d": "not in the samplesheet",
        "e": "not in the samplesheet",
    }
    assert list(patients.index[patients["included"]]) == list(patients["fold"].dropna().index) == ["a", "f"]
    assert patients.loc["a", "n_slides"] == 1


def test_a_patient_whom_one_encoder_lacks_is_recorded():
    steps = [Step(slide, "encode", encoder) for slide, encoder in zip("1525", "uuvv", strict=True)]
    usable = {row.slide_id: row.patient_id for row in STATUS if row.status == "ok"}
    assert [(row.id, row.scope) for row in without_features(["a", "f"], usable, steps)] == [("a", "v")]
