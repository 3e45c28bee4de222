import numpy as np
import pandas as pd
import pytest

from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.known import restating, usable_known
from pyutils.cohort.options import TargetOptions
from pyutils.stats.folds import patient_folds
from tests.fixtures.plans import planned

# One hospital's codes in the studies of lung adenocarcinoma and of lung squamous cell carcinoma.
IDS = [f"TCGA-{code}-{number:04d}" for number in range(20) for code in ("05", "34")]
RNG = np.random.default_rng(0)
CLINICAL = pd.DataFrame(
    {"size": RNG.normal(size=40), "Tumor Grade": RNG.integers(1, 4, 40), "MSI": ["MSI-H"] * 10 + ["MSS"] * 30},
    pd.Index(IDS, name="patient_id"),
)


@pytest.fixture
def read(tmp_path):
    CLINICAL.to_csv(tmp_path / "clinical.csv")
    pd.DataFrame(RNG.normal(size=(40, 3)), CLINICAL.index).add_prefix("f").to_csv(tmp_path / "input.csv")
    covariates = {"clinical_node": ["N0", "N1"] * 20, "cells_count": RNG.normal(size=40)}
    pd.DataFrame(covariates, CLINICAL.index).to_csv(tmp_path / "covariates.csv")
    pd.DataFrame({"SAMPLE_ID": IDS, "TP53": ["WT", "R175H", "WT", "WT"] * 10}).to_csv(
        tmp_path / "mutations.csv", index=False
    )
    files = {path.stem: path for path in tmp_path.iterdir()}
    return lambda known=(), targets=("size",), **more: read_inputs(
        files, targets=targets, wanted=TargetOptions(known=known), **more
    )


def test_the_defaults_are_clinical_covariates_the_cancer_type_of_the_barcode_and_usual_names(read):
    inputs = read()
    assert (inputs.problems, list(inputs.known)) == ([], ["clinical_node", "cancer type", "Tumor Grade"])
    assert inputs.known.loc[IDS[1]].tolist() == ["N1", "LUSC", str(CLINICAL["Tumor Grade"].iloc[1])]
    assert set(inputs.sites.values()) == {"Indivumed", "University of Pittsburgh"}


def test_columns_covariates_and_mutations_can_be_named_or_none(read):
    known = read(["msi", "cells_count", "tp53"]).known
    assert (list(known), known.loc[IDS[1], "TP53 mutation"]) == (["MSI", "cells_count", "TP53 mutation"], "mutated")
    assert read(["none"]).known.empty
    assert read(["stage"]).problems[0].startswith("--known: 'stage' is no clinical column")


def test_a_default_is_left_out_only_if_it_restates_the_target_or_most_patients_lack_it():
    grade = CLINICAL["Tumor Grade"].astype(float)
    known = pd.DataFrame({"grade": grade.astype(str).astype(object), "stage": CLINICAL["MSI"].astype(object)[::4]})
    assert restating(known, (grade == 3).astype(float).rename("high"), classes=True, named=False) == ["grade"]
    assert restating(known, (grade == 3).astype(float).rename("high"), classes=True, named=True) == []
    assert restating(known, (grade + 0.5 * CLINICAL["size"]).rename("near"), classes=False, named=False) == []
    assert [list(usable_known(known, IDS, named=named)[0]) for named in (False, True)] == [
        ["grade"],
        ["grade", "stage"],
    ]


def test_the_positive_class_is_the_rarer_or_the_named_one(read):
    assert read(targets=["MSI"]).classes["MSI"] == ["mss", "msi-h"]
    assert read(targets=["MSI=MSS"]).classes["MSI"] == ["msi-h", "mss"]
    assert "spell it as there" in read(targets=["MSI=high"]).problems[0]


def test_a_subgroup_keeps_its_patients_and_says_why_the_others_slides_are_left_out(read):
    inputs = read(subgroup=["MSI=mss", "tumor grade=2|3.0"])
    assert list(inputs.sites) == list(CLINICAL.query("MSI == 'MSS' and `Tumor Grade` > 1").index)
    assert ({slide.left_out for slide in inputs.left_out}, len(inputs.rows) + len(inputs.left_out)) == (
        {"not in --subgroup"},
        40,
    )
    assert "no patient's 'MSI' is low" in read(subgroup=["MSI=low"]).problems[0]


def test_too_few_permutations_to_decide_are_refused(read, tmp_path):
    plan = planned(tmp_path, input="input.csv", clinical="clinical.csv", targets="size,MSI", permutations=38)
    assert plan.cohort.problems[0].endswith("Give 39 or more, or leave it out.")


def test_patients_with_the_same_slide_share_a_fold_and_nobody_else_moves():
    plain = patient_folds(IDS, folds=5, seed=0)
    linked = patient_folds(IDS, folds=5, seed=0, together=[IDS[3:5], IDS[4:6], ["absent", IDS[9]]])
    assert len({linked[patient] for patient in IDS[3:6]}) == 1 < len({plain[patient] for patient in IDS[3:6]})
    assert {patient for patient in IDS if plain[patient] != linked[patient]} <= set(IDS[3:6])
