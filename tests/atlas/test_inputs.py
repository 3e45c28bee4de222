import gseapy
import pandas as pd
import pytest

from pyutils.atlas.inputs import read_atlas_inputs, store_atlas_inputs, stored_atlas_inputs
from pyutils.atlas.settings import Columns
from pyutils.cohort.collections import download_collection
from pyutils.cohort.inputs import read_inputs
from pyutils.readers.gmt import read_gmt
from pyutils.task.errors import InputError

CLINICAL = """patient_id,Age,ER status,Subtype,OS_MONTHS,OS_STATUS,PFS_MONTHS,days,dead,vital
p1,50,Positive,A,10.5,1:DECEASED,3,300,yes,2
p2,61,positive,B,20,0:LIVING,4,-5,no,1
p3,[Not Available],Negative,A,,0:LIVING,5,40,no,1
"""


@pytest.fixture
def read(write):
    def read_tables(tables=(), **options):
        texts = {
            "input": "slide_id,patient_id,slide\na,p1,a.svs\nb,p2,b.svs\nc,p3,c.svs\n",
            "expression": "id,ESR1_2099,KRT5_3852\np1,1,2\np2,3,4\np3,5,7\n",
            "clinical": CLINICAL,
        }
        files = {name: write(f"{name}.txt", text) for name, text in (texts | dict(tables)).items()}
        inputs = read_inputs(files)
        return read_atlas_inputs(files, inputs, Columns(**options)), inputs.problems

    return read_tables


def test_usual_columns_are_found_and_follow_up_is_kept_out_of_the_correlations(read, tmp_path):
    found, problems = read()
    store_atlas_inputs(found, tmp_path / "stored")
    found = stored_atlas_inputs(tmp_path / "stored")
    assert (problems, found.endpoints, found.covariates) == ([], ["OS_MONTHS"], ["Age", "ER status"])
    assert found.follow_up[["patient_id", "time", "event"]].to_numpy().tolist() == [
        ["p1", 10.5, True],
        ["p2", 20, False],
    ]
    assert found.subtypes == {"p1": "A", "p2": "B", "p3": "A"}
    assert found.traits["clinical"]["ER status=Positive"].tolist() == [1, 1, 0]
    assert not found.traits["clinical"].columns.str.contains("OS_|PFS").any()


def test_named_survival_columns_are_used_and_a_negative_time_is_left_out(read):
    found, _ = read(survival=["Days:dead"])
    assert found.follow_up["event"].tolist() == [True, False]
    assert [row.id for row in found.exclusions if row.reason == "negative time"] == ["p2"]


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ({}, {"survival": ["days:vital"]}, "line 2, column 'vital': '2' is neither an event nor censoring"),
        ({}, {"survival": ["weeks:dead"]}, "--survival: clinical.txt has no column 'weeks'"),
        ({"clinical": CLINICAL.replace("dead", "censored")}, {"survival": ["days:censored"]}, "may mean censored"),
        ({}, {"subtype": ["pam"]}, "--subtype: clinical.txt has no column 'pam'"),
        ({}, {"adjust_for": ["site", "age", "batch"]}, "--adjust_for: there is no 'batch'"),
        ({"gene_sets": "set\t\tENSG01\n"}, {}, "gene_sets.txt shares no gene with expression.txt"),
        ({"signatures": "patient,s\nq1,1\n"}, {}, "signatures.txt and the samplesheet share no patient"),
        ({"external_expression": "id,X\ne1,1\n"}, {}, "Use the same gene names in both"),
    ],
)
def test_what_cannot_be_used_is_named_before_any_slide_is_opened(read, tables, options, message):
    (problem,) = read(tables, **options)[1]
    assert message in problem


def test_external_expression_is_read_either_way_round(read):
    texts = ("id,ESR1,krt5\ne1,1,2\ne2,3,4\n", "gene,e1,e2\nESR1,1,3\nkrt5,2,4\n")
    rows, columns = (read({"external_expression": text})[0].external for text in texts)
    pd.testing.assert_frame_equal(rows, columns)
    assert rows.loc["e2", "ESR1"] == 3


def test_a_collection_from_gseapy_becomes_a_gmt_file_and_a_failure_a_message(monkeypatch, tmp_path):
    monkeypatch.setattr(gseapy.parser, "get_library_name", lambda organism: ["Simulated_2020"])
    monkeypatch.setattr(gseapy.parser, "download_library", lambda name, organism: {"a set": ["ESR1", "PGR"]})
    download_collection("Simulated_2020", tmp_path / "sets.gmt")
    assert read_gmt(tmp_path / "sets.gmt") == {"a set": ["ESR1", "PGR"]}
    with pytest.raises(InputError, match="'hallmark' is no file, and no collection"):
        download_collection("hallmark", tmp_path / "other.gmt")
