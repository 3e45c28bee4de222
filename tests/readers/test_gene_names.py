import pytest

from pyutils.readers.expression import read_expression
from pyutils.readers.gene_names import GeneNames, read_gene_map

ESR1, PGR = "ENSG00000091831", "ENSG00000082175"


@pytest.mark.parametrize(
    "text",
    [
        f"gene_id,gene_name,gene_type,a,b\n{ESR1}.24,ESR1,protein_coding,1,2\n{PGR}.15,PGR,protein_coding,3,4\n",
        f"gene,a,b\n{ESR1}.24|ESR1,1,2\nPGR_{PGR},3,4\n__no_feature,9,9\n",
        f"Ensembl_ID\ta\tb\n{ESR1}.24\t1\t2\n{PGR}\t3\t4\n",
        f"sample,{ESR1}.3,{PGR}.1\na,1,3\nb,2,4\n",
        "Hybridization REF\ta\tb\ngene_id\tnormalized_count\tnormalized_count\nESR1\t1\t2\nPGR\t3\t4\n",
        "symbol,gene_name,a,b\nESR1,estrogen receptor,1,2\nPGR,progesterone receptor,3,4\n",
    ],
)
def test_genes_get_their_symbols_from_the_file_or_the_map(write, text):
    mapping = read_gene_map(write("map.tsv", f"id\tgene\tchrom\n{ESR1}.20\tESR1\t6\n{PGR}.14\tPGR\t11\n"))
    table = read_expression(write("e.txt", text), patients={"a", "b"}, naming=GeneNames(mapping))
    assert table.expression.to_dict("list") == {"ESR1": [1, 2], "PGR": [3, 4]}


def test_gene_sets_of_ensembl_ids_follow_the_table():
    naming = GeneNames()
    assert naming.name([f"{ESR1}.24", f"{PGR}.15"], file="e", symbols=["ESR1", ""]) == ["ESR1", PGR]
    assert naming.in_sets({"s": [ESR1, f"{PGR}.2", "TP53"]}) == {"s": ["ESR1", PGR, "TP53"]}


@pytest.mark.parametrize(
    ("date", "symbol"),
    [
        *((text, "SEPT2") for text in ("2-Sep", "02-Sep", "Sep-02", "02. Sep", "2021-09-02", "9/2/2021", "44441")),
        ("15-Sep", "SEP15"),
        ("1-Dec", "DEC1"),
        ("10-Mar", "MARCH10"),
    ],
)
def test_a_date_is_read_back_as_its_gene_and_reported(date, symbol):
    naming = GeneNames()
    assert naming.name(["ESR1", "PGR", date], file="e.csv") == ["ESR1", "PGR", symbol]
    assert f"{date} as {symbol}" in naming.warnings[0]


def test_a_date_that_two_genes_share_is_named_unless_its_entrez_id_settles_it():
    naming = GeneNames()
    assert naming.name(["1-Mar", "3/9/2021"], file="e.csv") == ["1-Mar", "3/9/2021"]
    assert "1-Mar (MARC1 or MARCH1), 3/9/2021 (MARCH9 or SEPT3)" in naming.warnings[0]
    assert naming.name(["1-Mar", "1-Mar"], file="e", entrez=["64757", "55016"]) == ["MARC1", "MARCH1"]


def test_entrez_ids_are_not_taken_for_dates():
    assert GeneNames().name(["2099", "44441"], file="e") == ["2099", "44441"]
