import numpy as np
import pandas as pd
import pytest

from pyutils.readers.expression import read_expression
from pyutils.readers.gene_names import GeneNames
from pyutils.task.errors import InputError

EXPECTED = pd.DataFrame([[1.5, np.nan], [-3.0, 4.25]], ["01", "02"], ["ESR1", "PGR"])


@pytest.mark.parametrize(
    "text",
    [
        "patient,ESR1,PGR\n01,1.5,\n02,-3,4.25\n",
        ",ESR1,PGR\n01,1.5,NA\n02,-3e0,4.25\n",
        "ESR1,Patient ID,PGR\n1.5,01,\n\N{MINUS SIGN}3,02,4.25\n",
        "patient,ESR1,PGR\n01,1.5,\n02,-3,4.25\nTotal,-1.5,4.25\n",
        "id;ESR1;PGR\n01;1,5;#N/A\n02;-3;4,25\n",
        "Hugo_Symbol\tEntrez_Gene_Id\t01\t02\nESR1\t2099\t1.5\t-3\nPGR\t5241\tNaN\t4.25\n",
    ],
)
def test_layouts_and_spellings_give_the_same_matrix(write, text):
    pd.testing.assert_frame_equal(read_expression(write("e.txt", text), patients={"01", "02"}).expression, EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,A,B\n1,1,2\n2,3,4\n", "share no patient. Its rows are 1, 2 .* the samplesheet has 01, 02"),
        ("id,A,B\n01,1,2\n01,3,4\n", "line 2, line 3: '01' is a duplicate id"),
        ("gene,01,01\nA,1,2\n", "column 2, column 3: '01' is a duplicate id"),
        ("id,A,B\n01,1,high\n", "e.csv, line 2, column 'B': 'high' is not a finite number"),
        ("id,A,B\n01,1,-inf\n", "not a finite number"),
        ("id\tA\tB\n01\t1,234\t12\n", "'1,234' may have a decimal comma or a thousands separator"),
        ("id\tA\tB\n01\t1,23\t1.5\n", "decimal comma or a thousands separator"),
    ],
)
def test_what_cannot_be_read_with_certainty_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_expression(write("e.csv", text), patients={"01", "02"})


def test_cbioportals_own_file_matches_pandas(public_data):
    path = public_data / "tables" / "cbioportal_study_es_0" / "data_expression_median.txt"
    expected = pd.read_csv(path, sep="\t", index_col=0).drop(columns="Entrez_Gene_Id").T
    np.testing.assert_allclose(read_expression(path, patients={"TCGA-A1-A0SD"}).expression, expected)


def test_samples_that_the_table_calls_normal_are_set_aside(write):
    text = "patient_id,sample_id,sample_type,ESR1\np,p-T,Primary Tumor,1\np,p-N,Solid Tissue Normal,9\n"
    table = read_expression(write("e.csv", text), patients={"p"})
    assert (table.expression["ESR1"].to_dict(), table.normal) == ({"p": 1}, ["p"])


def test_a_column_of_remarks_is_passed_over_with_a_warning(write):
    naming, text = GeneNames(), "id,A,remarks\na,1,ok\nb,2,again\nc,3,ok\n"
    assert list(read_expression(write("e.csv", text), patients={"a"}, naming=naming).expression) == ["A"]
    assert "passed over: remarks" in naming.warnings[0]


def test_two_stray_quotation_marks_do_not_swallow_the_genes_between_them(write):
    rows = [f"""G{at},{'"' * (at in (50, 55))}a gene,1,2\n""" for at in range(60)]
    with pytest.raises(InputError, match="line 52: a quoted cell swallows"):
        read_expression(write("e.csv", "gene,description,a,b\n" + "".join(rows)), patients={"a", "b"})
