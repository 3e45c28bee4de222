import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pyutils.benchmark.tables import BenchmarkTables
from pyutils.tables import parquet
from pyutils.tables.features import FEATURES, embedding_blocks, feature_writer
from pyutils.tables.results import EXCLUSIONS, write_with_tsv
from pyutils.task.errors import InputError

SCORES = BenchmarkTables.kinds()["scores"]


def test_streamed_features_read_back_whole_across_row_groups(tmp_path):
    embeddings = np.random.default_rng(0).normal(size=(9000, 256)).astype(np.float32)
    corners = np.arange(18000).reshape(-1, 2)
    with feature_writer(tmp_path / "a.parquet", {"recipe": {"tile_um": 112}}) as writer:
        for rows in np.array_split(np.arange(9000), 70):
            writer.append(embeddings[rows], corners[rows])
    table = pd.read_parquet(tmp_path / "a.parquet")
    np.testing.assert_array_equal(np.stack(table["embedding"]), embeddings)
    np.testing.assert_array_equal(table[["x", "y"]], corners)
    np.testing.assert_array_equal(np.concatenate(list(embedding_blocks(tmp_path / "a.parquet"))), embeddings)
    assert FEATURES.provenance(tmp_path / "a.parquet")["recipe"] == {"tile_um": 112}


def test_an_interrupted_write_leaves_no_file(tmp_path):
    with pytest.raises(OSError, match="disk full"), feature_writer(tmp_path / "a.parquet", {}) as writer:
        writer.append(np.ones((2, 3)), None)
        raise OSError("disk full")
    assert list(tmp_path.iterdir()) == []


def test_another_kind_of_file_and_a_newer_format_are_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(parquet, "FORMAT_VERSION", 99)
        EXCLUSIONS.write(tmp_path / "a.parquet", [])
    with pytest.raises(InputError, match="newer histosignal"):
        EXCLUSIONS.read(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="not a histosignal 'scores' file"):
        SCORES.read(tmp_path / "a.parquet")


def test_a_formula_stays_text_in_the_tsv_and_unchanged_in_the_parquet(tmp_path):
    rows = pa.Table.from_pylist([{"target": "=cmd()", "n": 3, "rho": -0.5}, {"target": "b"}], SCORES.schema)
    write_with_tsv(SCORES, tmp_path / "s.parquet", rows)
    tsv = pd.read_csv(tmp_path / "s.tsv", sep="\t", dtype=str)
    assert tsv.loc[0, ["target", "n", "rho"]].tolist() == ["'=cmd()", "3", "-0.5"]
    assert pd.read_parquet(tmp_path / "s.parquet")["target"][0] == "=cmd()"
