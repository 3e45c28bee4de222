from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from pyutils.stats.estimate import Estimate
from pyutils.tables.parquet import Table
from pyutils.tables.table_set import Tables


@dataclass(frozen=True, kw_only=True)
class Scored:
    class_: Literal["a", "b"]
    passed: bool = False
    n: int | None = None
    auc: Estimate | None = None
    rho: Annotated[Estimate | None, "ci"] = None
    genes: Sequence[str] | None = None
    null: Annotated[np.ndarray, pa.list_(pa.float32())] | None = None


@dataclass
class Both(Tables):
    few: Sequence[Scored] = ()
    many: Annotated[pd.DataFrame, Scored] = field(default_factory=pd.DataFrame)


FULL = Scored(class_="a", passed=True, n=3, auc=Estimate(0.7, 0.6, 0.8), rho=Estimate(0, -1, 1), genes=["ESR1"])


def test_a_records_fields_are_its_tables_columns():
    real = dict.fromkeys(["auc", "auc_low", "auc_high", "rho", "ci_low", "ci_high"], pa.float64())
    lists = {"genes": pa.list_(pa.string()), "null": pa.list_(pa.float32())}
    assert Table("scores", Scored).schema == pa.schema(
        {"class": pa.string(), "passed": pa.bool_(), "n": pa.int64()} | real | lists
    )


def test_records_come_back_as_they_were_written(tmp_path):
    table, rows = Table("scores", Scored), [FULL, Scored(class_="b")]
    table.write(tmp_path / "scores.parquet", [*rows, replace(FULL, null=np.arange(3.0), auc=Estimate(0.5))])
    *read, last = table.rows(tmp_path / "scores.parquet")
    assert read == rows
    assert (last.null.tolist(), last.auc.value, np.isnan(last.auc.low)) == ([0, 1, 2], 0.5, True)


def test_an_analysis_writes_joins_and_reads_its_tables_together(tmp_path):
    part = Both(few=[FULL], many=Both.kinds()["many"].table([FULL]).to_pandas())
    Both.joined([part, Both(), part]).write(tmp_path, {}, tsv=False)
    read = Both.read(tmp_path)
    assert (read.few, read.many["auc_low"].tolist()) == ([FULL, FULL], [0.6, 0.6])
    assert Both.read(tmp_path / "nothing").many.empty
