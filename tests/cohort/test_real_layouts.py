"""Tables and listings in the layouts of public bug reports and real downloads. Their values are invented."""

import json

import numpy as np
import pandas as pd
import pytest

from pyutils.atlas.inputs import read_atlas_inputs
from pyutils.atlas.settings import Columns
from pyutils.cohort.inputs import read_inputs
from pyutils.cohort.options import SlideOptions
from pyutils.cohort.slide_choice import read_slides
from pyutils.encoders.importing import read_features


@pytest.fixture
def cases(public_data):
    return public_data / "failing_inputs"


def read(folder, **options):
    files = {path.name.split(".")[0]: path for path in folder.iterdir()}
    files["input"] = files.pop("samplesheet")
    inputs = read_inputs(files, **options)
    return inputs, read_atlas_inputs(files, inputs, Columns())


@pytest.mark.parametrize(
    "case",
    [
        "r_renamed_some_ids",
        "gene_column_last",
        "htseq_low_quality_row",
        "gct_symbols_in_description",
        "row_numbers_then_gene_id",
        "space_separated",
        "featurecounts_bam_names",
        "geo_series_matrix",
    ],
)
def test_an_expression_layout_gives_every_patient_gene_and_programme(cases, case):
    inputs = read(cases / case)[0]
    assert (inputs.problems, set(inputs.expression.index), inputs.expression.shape) == (
        [],
        set(inputs.sites),
        (24, 300),
    )
    assert [len(row.found) for row in inputs.targets_of(sorted(inputs.sites)).programmes] == [6, 6]
    counts = pd.read_csv(cases / "gene_column_last/expression.csv", index_col="gene")
    if case == "geo_series_matrix":
        assert (inputs.expression_scale[:10], inputs.expression["ESR1"].iloc[0]) == ("log values", 6.925)
    else:
        expected = np.log2(1000 * counts.loc["ESR1"] / counts.where(counts > 0).quantile(0.75) + 1)
        np.testing.assert_allclose(inputs.expression["ESR1"][list(inputs.sites)], expected)


def test_fractional_counts_are_counts_so_that_no_programme_follows_depth(cases):
    inputs = read(cases / "length_scaled_counts")[0]
    totals = pd.read_csv(cases / "length_scaled_counts/expression.tsv", sep="\t").iloc[:, 2:].sum()
    score = inputs.targets_of(sorted(inputs.sites)).scores["er"]
    assert score.corr(np.log(totals)) == pytest.approx(0.10, abs=0.01)
    assert "taken to be counts" in inputs.warnings[0]


@pytest.mark.parametrize(
    ("case", "endpoints"),
    [("cbioportal_web_clinical", 2), ("gdc_clinical_2025", 1), ("tcga_short_patient_id", 1), ("redcap_repeats", 1)],
)
def test_a_clinical_layout_gives_every_patients_survival(cases, case, endpoints):
    inputs, atlas = read(cases / case)
    assert (inputs.problems, set(inputs.with_clinical)) == ([], set(inputs.sites))
    assert (
        atlas.follow_up.groupby("endpoint")["event"].agg(["size", "sum"]).to_numpy().tolist() == [[24, 8]] * endpoints
    )
    assert not [name for name in atlas.traits["clinical"] if "months" in name.lower() or "days_to" in name]


def test_follow_up_is_no_trait_and_a_recurrence_gives_no_stage(cases):
    assert not [name for name in read(cases / "cdr_follow_up_columns")[1].traits["clinical"] if "days_to" in name]
    rows = pd.read_csv(cases / "gdc_clinical_2025/clinical.tsv", sep="\t", dtype=str, index_col="cases.submitter_id")
    primary = rows[rows["diagnoses.diagnosis_is_primary_disease"] == "true"].groupby(level=0).first()
    clinical = read(cases / "gdc_clinical_2025")[0].records.cells
    for name in ("diagnoses.ajcc_pathologic_stage", "diagnoses.age_at_diagnosis"):
        assert clinical[name].to_dict() == primary[name].to_dict()


def test_slides_of_other_types_are_listed_or_named_and_notes_are_not(cases, write):
    paths = json.loads((cases / "unlisted_slide_types/files.json").read_text())
    listing = write("files.json", json.dumps([*paths, "a/logs/P1.svs.parcel", "a/notes.txt", "a/.DS_Store"]))
    rows, warnings = (found := read_slides(listing, SlideOptions())).rows, found.warnings
    assert [row.slide_id for row in rows] == ["P1", "P2", "P4", "P5"]
    assert "left out: P3.vsi, P6.isyntax. " in warnings[0]


def test_a_trident_job_folder_and_the_layout_of_the_public_uni2h_features(cases):
    rows = read_slides(cases / "trident_job_folder/files.json", SlideOptions()).rows
    assert [(row.slide_id, row.encoder) for row in rows] == [("P1", "uni_v1"), ("P2", "uni_v1")]
    features = read_features(cases / "uni2h_leading_axis/slide.h5")
    assert (features.embeddings.shape, features.corners.shape) == ((20, 32), (20, 2))


@pytest.mark.parametrize(
    ("ids", "rule", "expected"),
    [
        ("p0,p0", "auto", "duplicate id"),
        ("p0,p0", "mean", 2),
        ("p0,p0.1", "mean", 2),
        ("p0,p0", "first", 3),
        ("TCGA-ZZ-0001-01B,TCGA-ZZ-0001-01A", "auto", 2),
        ("TCGA-ZZ-0001-01B,TCGA-ZZ-0001-01A", "first", 3),
        ("TCGA-ZZ-0001-01B,TCGA-ZZ-0001-01A", "stop", "several tumour samples: TCGA-ZZ-0001"),
    ],
)
def test_repeated_samples_follow_the_users_rule(write, ids, rule, expected):
    sheet = write("s.csv", f"slide_id,patient_id,slide\ns,{ids.partition(',')[0]},s.svs\n")
    inputs = read_inputs({"input": sheet, "expression": write("e.csv", f"gene,{ids}\nA,3,1\n")}, repeated_samples=rule)
    if isinstance(expected, str):
        assert expected in inputs.problems[0]
    else:
        assert inputs.expression["A"].tolist() == [expected]
