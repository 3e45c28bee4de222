"""Tables that a spreadsheet or a person has changed in a way that could pass for other data."""

import json

import numpy as np
import pandas as pd
import pytest

from pyutils.cohort.columns import read_columns
from pyutils.cohort.options import SlideOptions
from pyutils.cohort.slide_choice import read_slides
from pyutils.readers.detections import read_detections
from pyutils.readers.expression import read_expression
from pyutils.readers.fold_file import read_folds
from pyutils.readers.gene_names import GeneNames
from pyutils.readers.gmt import read_gmt
from pyutils.readers.mutations import read_mutations
from pyutils.readers.numbers import check_points
from pyutils.readers.records import read_records
from pyutils.readers.star_counts import read_star_counts
from pyutils.task.errors import InputError


@pytest.mark.parametrize("mark", [" ", "\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}", "'"])
def test_thousands_that_are_set_off_by_a_space_are_numbers_and_not_classes(write, mark):
    path = write("c.csv", f"patient_id;size\na;1{mark}416,9\nb;12{mark}000\nc;-1{mark}000{mark}001\nd;7,5\n")
    found = read_columns(read_records(path), ["size"])
    assert (found.values["size"].tolist(), found.classes) == ([1416.9, 12000, -1000001, 7.5], {})


def test_percentages_are_numbers_unless_some_lack_the_sign_and_ranges_are_classes(write):
    rows = "a;10%;10%;<10%\nb;7,5 %;0,5;10-50%\nc;NA;20%;>50%\nd;100%;30%;0%\n"
    records = read_records(write("c.csv", f"patient_id;purity;mixed;ranges\n{rows}"))
    found = read_columns(records, ["purity", "ranges"])
    assert (found.values["purity"].dropna().tolist(), list(found.classes)) == ([10, 7.5, 100], ["ranges"])
    with pytest.raises(InputError, match="line 2, column 'mixed': '10%' is not a finite number"):
        read_columns(records, ["mixed"])


@pytest.mark.parametrize("seed", range(10))
def test_counts_with_a_point_for_thousands_are_refused_and_true_decimals_are_not(write, seed):
    rng = np.random.default_rng(seed)
    counts = pd.DataFrame(rng.lognormal(6, 1.5, (40, 12)).clip(0, 999_999).astype(int)).add_prefix("P")
    counts.index = [f"G{at}" for at in counts.index]
    text = counts.map(lambda count: f"{count:,}".replace(",", ".")).to_csv(sep=";")
    with pytest.raises(InputError, match="may have a decimal point or a thousands separator"):
        read_expression(write("rna.csv", text), patients=set(counts))
    small = counts.to_numpy() % 1000
    estimated = small + (rng.random(small.shape) < 0.3) * rng.random(small.shape) * (small > 0)
    for values in (small, np.log2(small + 1), estimated, 1 + rng.lognormal(2, 1, small.shape)):
        assert check_points(values.round(3), "rna.csv") is None


def test_a_stray_word_among_numbered_folds_is_refused(write):
    text = "patient_id,fold\na,0\nb,1\nc,\N{FULLWIDTH DIGIT ONE}\nd,{}\n".format
    assert read_folds(write("f.csv", text("0.0")), slides={}).by_patient == {"a": 0, "b": 1, "c": 1, "d": 0}
    with pytest.raises(InputError, match="line 5: '#div/0!' is no number"):
        read_folds(write("f.csv", text("#DIV/0!")), slides={})


def test_a_gmx_file_with_commas_is_refused(write):
    with pytest.raises(InputError, match="line 1: it has no tabs"):
        read_gmt(write("s.gmx", "er,basal\nna,na\nESR1,KRT5\n"))


def test_a_mutation_counts_however_it_is_typed_and_needs_a_gene(write):
    rows = "TP53\ta\tMissense mutation.\tPass.\nTP53\tb\tFrame_Shift_Del\t.\n\tc\tMissense_Mutation\tPASS\n"
    calls = read_mutations(write("m.maf", f"Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\tFILTER\n{rows}"))
    assert (calls.mutated, calls.sequenced) == ({"TP53": {"a", "b"}}, set("abc"))
    with pytest.raises(InputError, match="line 3: this row names no gene"):
        read_mutations(write("m.csv", "Hugo_Symbol,a,b\nTP53,1,0\n,1,1\n"))


def test_a_detection_counts_however_it_is_typed_and_needs_a_position(write):
    def saved(x):
        outline = {"type": "Polygon", "coordinates": [[[x, 0], [9, 0], [9, 9]]]}
        cell = {"type": "feature", "geometry": outline, "properties": {"objectType": "Detection "}}
        return write("d.geojson", json.dumps([cell]))

    assert read_detections(saved(0)).cells["area"].tolist() == [40.5]
    with pytest.raises(InputError, match="cannot be read"):
        read_detections(saved(None))


def test_a_manifests_sizes_that_a_spreadsheet_rounded_are_not_dropped_in_silence(write):
    found = read_slides(write("m.txt", "id\tfilename\tsize\n1\ta.svs\t1200.0\n2\tb.svs\t1.2E+09\n"), SlideOptions())
    assert [row.size for row in found.rows] == [1200, None]
    assert any(text.startswith("m.txt, line 3: the size is no plain number") for text in found.warnings)


def test_an_embeddings_dimensions_go_by_their_numbers(write):
    found = read_slides(write("e.csv", "patient_id,f1,f10,f2\na,1,10,2\nb,4,6,5\n"), SlideOptions())
    assert [own.tolist() for own in found.embeddings.vectors.values()] == [[1, 2, 10], [4, 5, 6]]


def test_star_counts_that_are_not_whole_are_refused(write):
    path = write("P1.tsv", "gene_id\tgene_name\tunstranded\nE1\tA\t7.549\nE2\tB\t2.382\n")
    with pytest.raises(InputError, match="line 2: this count is not whole"):
        read_star_counts([path], patients=["P1"], tpm=False, naming=GeneNames())
