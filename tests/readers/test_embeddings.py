import anndata
import numpy as np
import pandas as pd
import pytest

from pyutils.cohort.options import SlideOptions
from pyutils.cohort.slide_choice import read_slides
from pyutils.task.errors import InputError
from tests.fixtures.plans import planned

SLIDES = ["TCGA-AA-0001-01Z-00-DX1", "TCGA-AA-0001-01Z-00-DX2", "TCGA-BB-0002-01Z-00-DX1"]
FRAME = pd.DataFrame([[0.5, 1, 2], [3, 4, 5], [6, 7, -8.25]], SLIDES, ["f0", "f1", "f2"])


def as_h5ad(path):
    with pd.option_context("future.infer_string", False):
        anndata.AnnData(FRAME.to_numpy(), obs=pd.DataFrame(index=SLIDES)).write_h5ad(path)


def read(path, **options):
    found = read_slides(path, SlideOptions(**options))
    assert found.problems == []
    return [(row.patient_id, row.site) for row in found.rows], np.array(list(found.embeddings.vectors.values())), found


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("uni.csv.gz", lambda path: FRAME.to_csv(path, index_label="slide_id")),
        ("uni.tsv", lambda path: FRAME.set_axis(range(3), axis=1).to_csv(path, sep="\t")),
        ("uni.csv", lambda path: FRAME.to_csv(path, sep=";", decimal=",", index_label="Sample", encoding="utf-8-sig")),
        ("uni.parquet", FRAME.to_parquet),
        ("uni.xlsx", FRAME.to_excel),
        ("uni.h5ad", as_h5ad),
    ],
)
def test_every_way_of_saving_it_reads_the_same(tmp_path, name, save):
    save(tmp_path / name)
    owners, values, found = read(tmp_path / name)
    assert owners == [("TCGA-AA-0001", "AA")] * 2 + [("TCGA-BB-0002", "BB")]
    assert (found.embeddings.encoder, found.warnings) == ("uni", [])
    np.testing.assert_array_equal(values, FRAME)


def test_a_label_beside_the_dimensions_is_named_and_never_becomes_one(write):
    owners, values, found = read(
        write("e.csv", "patient_id,age,site,d1,d2,pam50\np 1,50,X,1,2,1\np 1,50,X,3,4,1\nq,60,,5,6,0\n")
    )
    assert (owners, values.tolist()) == ([("p 1", "X"), ("p 1", "X"), ("q", None)], [[1, 2], [3, 4], [5, 6]])
    assert found.warnings == ["e.csv: the embedding is the 2 columns from d1 to d2. These are not used: age, pam50."]


def test_slides_with_no_patient_are_warned_of_or_named_by_a_pattern(write):
    path = write("e.csv", "slide_id,d1,d2\na_1,1,2\na_2,3,4\n")
    assert "Each of these rows is taken for a patient" in read(path)[2].warnings[0]
    assert read(path, patient_pattern="(.*)_")[0] == [("a", None)] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient_id,d1,d2\na,1,\nb,1,2\n", r"missing or infinite values: a \(line 2\)"),
        ("patient_id,d1,d2\na,1,x\n", "line 2"),
        ("patient_id,d1,d2\n,1,2\n", "have no id"),
        ("d1,d2\n1,2\n", "no column says whose"),
        ("patient_id,d1,d2,d1\na,1,2,3\n", "d1 more than once"),
        ("patient_id,d1,d2\n", "no rows"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write("e.csv", text))


def test_what_needs_tiles_is_refused_and_a_slide_cannot_have_two_rows(tmp_path, write):
    write("e.csv", "slide_id,patient_id,d1,d2\na,p,1,2\na,p,3,4\n")
    problems = planned(tmp_path, input="e.csv", concepts="lung", pooling="top_k").cohort.problems
    assert [text.split(":")[0] for text in problems] == ["e.csv, line 3", "--concepts", "--pooling"]
