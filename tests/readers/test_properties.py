"""Seeded random tables: however one is saved it reads the same, and however it is damaged the error is ours."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from pyutils.readers import delimited, matrix
from pyutils.readers.expression import read_expression
from pyutils.readers.gmt import read_gmt
from pyutils.readers.records import read_records
from pyutils.readers.samplesheet import read_samplesheet
from pyutils.task.errors import InputError


def random_matrix(rng):
    patients, genes = rng.integers(4, 60, 2)
    values = rng.normal(5, 3, (patients, genes)).round(rng.integers(1, 8))
    values[rng.random(values.shape) < 0.03] = np.nan
    return pd.DataFrame(values, [f"P-{at}" for at in range(patients)], [f"G{at}é" for at in range(genes)])


def saved(table, rng, folder):
    """In a random dialect."""
    separator = rng.choice(list(",;\t|"))
    text = table.to_csv(
        sep=separator,
        decimal=rng.choice([".", ","]) if separator == ";" else ".",
        na_rep=rng.choice(["", "NA", "NaN", "#N/A", "[Not Available]"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]).item(),
        lineterminator=(ending := str(rng.choice(["\n", "\r\n", "\r"]))),
    )
    text = rng.choice(["", f"# a note{ending}"]) + text + ending * rng.integers(3)
    data, path = (
        text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])),
        folder / rng.choice(["t.txt", "t.gz"]),
    )
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


@pytest.mark.parametrize("seed", range(40))
def test_a_matrix_reads_the_same_in_any_dialect_and_either_way_round(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 500)
    rng = np.random.default_rng(seed)
    table = random_matrix(rng)
    written = table.T if seed % 2 else table
    written.to_parquet(tmp_path / "t.parquet")
    for path in (saved(written, rng, tmp_path), tmp_path / "t.parquet"):
        pd.testing.assert_frame_equal(
            read_expression(path, patients=set(table.index), encoding="cp1252").expression, table
        )


def test_plain_numbers_never_pass_through_strings_and_keep_their_lines(tmp_path, write, monkeypatch):
    monkeypatch.setattr(matrix, "_row_by_row", None)
    found = matrix.read_matrix_table(write("t.csv", "# note\ngene,a,b\nA,1,NA\n\n__no_feature,9,9\nB,3,4\n"), [])
    assert found.places[0] == ["line 3", "line 6"]
    found.values.to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(matrix.read_matrix_table(tmp_path / "t.parquet", []).values, found.values)


@pytest.mark.parametrize("seed", range(20))
def test_any_text_in_a_clinical_cell_comes_back(tmp_path, seed):
    rng = np.random.default_rng(seed)
    cells = ["x" + "".join(rng.choice(list("ab ,;|'\"#=é1"), 6)) + "y" for _ in range(24)]
    table = pd.DataFrame(
        np.reshape(cells, (8, 3)), pd.Index([f"0{at}" for at in range(8)], name="patient_id"), list("abc")
    )
    assert read_records(saved(table, rng, tmp_path), encoding="cp1252").cells.to_dict() == table.to_dict()


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_table_is_read_or_refused_with_its_name(write, seed):
    rng = np.random.default_rng(seed)
    clean = b"patient_id\tslide_id\tslide\tA\tB\n" + b"".join(b"p%d\ts%d\ts.svs\t1.5\t2\n" % (n, n) for n in range(5))
    readers = (read_records, read_samplesheet, read_gmt, lambda path: read_expression(path, patients={"p1"}))
    refusals = []
    for _ in range(60):
        data = bytearray(clean[: rng.integers(len(clean) // 2, 2 * len(clean))])
        for at in rng.integers(len(data), size=rng.integers(1, 6)):
            data[at] = rng.choice(list(b'\t\n\r",; #-\x00\xff\x81'))
        for read in readers:
            try:
                read(write("t.tsv", bytes(data)))
            except InputError as error:
                refusals += error.problems
    assert refusals
    assert all("t.tsv" in problem for problem in refusals)
