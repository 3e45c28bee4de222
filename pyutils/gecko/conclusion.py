"""Join the tasks' tables, and say where training did not help."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pyutils.gecko.metrics import metric_tables
from pyutils.gecko.tables import GECKO_TABLES
from pyutils.tables.parquet import Row

# The largest attention of a bag, over the even share, below which it has singled out nothing.
FLAT = 2


def conclude(parts: Sequence[Path], assessed: Mapping[str, list[Row]], about: Mapping[str, Any]) -> dict[str, Any]:
    """From the folders of tables and the `assessed` rows. `about` is what the plan says of itself."""
    tables: dict[str, Any] = {}
    for name, kind in GECKO_TABLES.kinds.items():
        found = [table for part in parts if len(table := GECKO_TABLES.read(part, name))]
        found += [kind.table(rows).to_pandas()] if (rows := assessed.get(name)) else []
        if found:
            keys = [
                key for key in ("method", "split", "what", "fold", "embedding", "slide_id") if key in kind.schema.names
            ]
            tables[name] = pd.concat(found).sort_values(keys, kind="stable", ignore_index=True)
    if "predictions" in tables:
        tables |= metric_tables(tables["predictions"], about["classes"], examples=about["examples"], seed=about["seed"])
    notes = tables["notes"].drop_duplicates().to_dict("records") if "notes" in tables else []
    warnings = _warnings(tables.get("summary", []), tables.get("training"), about["lead"])
    return tables | {"notes": notes + [{"what": what, "status": "warning", "reason": why} for what, why in warnings]}


def _warnings(summary: list[Row], training: pd.DataFrame | None, lead: str) -> Iterator[tuple[str, str]]:
    for row in summary:
        if (row["method"], row["shots"]) == ("gecko", 0) and row.get("against") and row["gain_low"] <= 0:
            gain = f"{row['gain']:+.2f} [{row['gain_low']:+.2f}, {row['gain_high']:+.2f}]"
            against = f"Against {row['against']}, GECKO-Zero's AUC differs by {gain}"
            yield "training", f"pretrained GECKO does no better than the untrained prior. {against}"
    if training is not None and lead == "gecko":
        for peak in training.query("method == 'gecko' and split == 'all'")["peak_attention"].tail(1):
            if peak < FLAT:
                yield "attention", f"it stayed flat ({peak:.1f} times the even share at most), so top tiles say little"
