import pandas as pd
import pytest

from pyutils.readers.gene_names import GeneNames
from pyutils.readers.star_counts import read_star_counts
from pyutils.task.errors import InputError
from tests.fixtures.gdc import SHEET_HEADER, star_counts


def read(files, patients, tpm=False):
    return read_star_counts(files, patients=patients, tpm=tpm, naming=GeneNames())


@pytest.fixture
def download(write):
    samples = [
        ("TCGA-AA-0001", "TCGA-AA-0001-01A", "Primary Tumor"),
        ("TCGA-AA-0001", "TCGA-AA-0001-11A", "Solid Tissue Normal"),
        ("C3L-1, C3L-1", "C3L-1-01, C3L-1-02", "Primary Tumor, Primary Tumor"),
        ("C3L-1", "C3L-1-06", "Solid Tissue Normal"),
        ("other", "other-01", "Primary Tumor"),
    ]
    rows = ["\t".join([str(at), f"{at}.tsv", *sample]) for at, sample in enumerate(samples)]
    files = [write(f"{at}.tsv", star_counts({"ESR1": at, "PGR": 10})) for at in range(len(samples))]
    return [
        write("gdc_sample_sheet.2026-01-01.tsv", "\n".join([SHEET_HEADER, *rows])),
        write("MANIFEST.txt", "x"),
        *files,
    ]


def test_the_sample_sheet_names_the_files_and_keeps_normal_tissue_out(download):
    table = read(download, {"TCGA-AA-0001", "C3L-1"})
    assert table.expression.to_dict("index") == {
        "TCGA-AA-0001-01A": {"ESR1": 0, "PGR": 10},
        "C3L-1": {"ESR1": 2, "PGR": 10},
    }
    assert table.normal == ["TCGA-AA-0001-11A", "C3L-1"]


def test_a_missing_sheet_a_missing_file_and_a_cut_file_are_named(download, write):
    with pytest.raises(InputError, match="Put the GDC's sample sheet"):
        read(download[1:], {"C3L-1"})
    with pytest.raises(InputError, match=r"not beside or below it: 4\.tsv"):
        read(download[:-1], {"other"})
    write("2.tsv", star_counts({"ESR1": 1}))
    with pytest.raises(InputError, match=r"2\.tsv lists other genes than 0\.tsv"):
        read(download, {"TCGA-AA-0001", "C3L-1"})


@pytest.mark.parametrize(("tpm", "column"), [(False, "unstranded"), (True, "tpm_unstranded")])
def test_the_gdcs_own_file_matches_pandas(public_data, tpm, column):
    path = public_data / "tables" / "star_counts_test_set_1.final.tsv.gz"
    expected = pd.read_csv(path, sep="\t", comment="#").dropna().set_index("gene_name")
    assert read([path], {"star_counts_test_set_1"}, tpm).expression.iloc[0].to_dict() == pytest.approx(
        expected[column].to_dict()
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), ("\n", "\r\n"), ("\tG50", "\t G50 "), ("\tG50", '\t"G50"'), ("ENSG00000000050", "\nENSG00000000050")],
)
def test_a_file_reads_the_same_in_any_order_and_however_it_is_spaced(write, before, after):
    lines = star_counts({f"G{at}": at for at in range(60)}).replace(before, after).splitlines(keepends=True)
    files = [write("a.tsv", "".join(lines)), write("b.tsv", "".join(lines[:3] + lines[:2:-1]))]
    table = read(files, {"a", "b"})
    assert table.expression.to_dict("list") == {f"G{at}": [at, at] for at in range(60)}
    assert table.depth == {"a": 1770, "b": 1770}


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("coding\t50\t", "coding\t50.5\t", "line 54: this count is not whole"),
        ("coding\t50\t", "coding\tinf\t", "line 54, column 'unstranded': 'inf' is not a finite number"),
        ("0\tprotein", '0\t"protein', "line 54: a quoted cell swallows the rows below it"),
    ],
)
def test_a_fault_far_down_a_file_has_its_line(write, before, after, message):
    lines = star_counts({f"G{at}": at for at in range(70)}).splitlines(keepends=True)
    with pytest.raises(InputError, match=message):
        read([write("a.tsv", "".join(lines[:50]) + "".join(lines[50:]).replace(before, after))], {"a"})
