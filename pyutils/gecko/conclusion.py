"""Join the tasks' tables, choose the methods that lead and explain, and say where training did not help."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from pyutils.gecko.lead import PLAIN, commonest, fold_choices, lead_predictions
from pyutils.gecko.metrics import metric_tables
from pyutils.gecko.settings import ANCHORED, UNTRAINED, Choice
from pyutils.gecko.shuffling import attention_tests
from pyutils.gecko.tables import GECKO_TABLES, MAPS
from pyutils.tables.parquet import Row

# The largest attention of a bag, over the even share, below which it has singled out nothing.
FLAT = 2
ORDER = ("method", "split", "what", "fold", "embedding", "slide_id")


def conclude(
    parts: Sequence[Path], assessed: Mapping[str, list[Row]], about: Mapping[str, Any]
) -> tuple[dict[str, Any], Choice]:
    """From the folders of tables and the `assessed` rows. `about` is what the plan says of itself."""
    classes, forced = about["classes"], about["lead"] != "auto"
    predictions, evidence, attended = (
        pd.DataFrame(assessed.get(name, [])) for name in ("predictions", "evidence", "attended")
    )
    tests = attention_tests(attended, classes) if len(attended) else []
    leads = list(fold_choices(evidence, classes, seed=about["seed"])) if len(evidence) and not forced else []
    assessed = {**assessed, "attention_tests": tests, "leads": leads}
    if leads:
        assessed["predictions"] = [*assessed["predictions"], *lead_predictions(leads, predictions, evidence, classes)]
    scored = {row["method"] for row in assessed.get("scores", ())}
    choice = Choice(**about["choice"]) if about["applied"] else choose(about["lead"], leads, tests, scored)

    tables: dict[str, Any] = {}
    for name, kind in GECKO_TABLES.kinds.items():
        # Every method has maps, and only the chosen one's are kept.
        filters = [("method", "=", choice.mapped)] if name in MAPS else None
        found = [pq.read_table(part / f"{name}.parquet", filters=filters) for part in parts]
        if found := [table.to_pandas() for table in (*found, kind.table(assessed.get(name, []))) if len(table)]:
            keys = [key for key in ORDER if key in kind.schema.names]
            tables[name] = pd.concat(found).sort_values(keys, kind="stable", ignore_index=True)
    if "predictions" in tables:
        tables |= metric_tables(tables["predictions"], classes, examples=about["examples"], seed=about["seed"])
    notes = tables["notes"].drop_duplicates().to_dict("records") if "notes" in tables else []
    warnings = _warnings(tables.get("summary", []), tables.get("training"), choice)
    notes += [{"what": what, "status": "warning", "reason": why} for what, why in warnings]
    return tables | {"notes": notes}, choice


def choose(asked: str, leads: Sequence[Row], tests: Sequence[Row], scored: Collection[str]) -> Choice:
    """`asked` is --gecko_lead, and `scored` the methods that give scores with no labels."""
    passed = {row["method"]: row["passed"] for row in tests}
    if asked != "auto":
        return Choice(asked, "ensemble", asked, passed.get(asked))
    if not leads:
        method = next((method for method in ("gecko", "gecko_genes", ANCHORED) if method in scored), None)
        # Where the answer is known, both of these find the tumour, and GECKO's own attention often avoids it.
        mapped = ANCHORED if ANCHORED in scored else UNTRAINED
        return Choice(method, "ensemble", mapped, None) if method else Choice(*PLAIN, mapped, None)
    lead, embedding = commonest(leads)
    best = min(
        (row for row in tests if row["passed"]), key=lambda row: (row["method"] != lead, row["error"]), default=None
    )
    return Choice(lead, embedding, best["method"], True) if best else Choice(lead, embedding, UNTRAINED, None)


def _warnings(summary: list[Row], training: pd.DataFrame | None, choice: Choice) -> Iterator[tuple[str, str]]:
    for row in summary:
        if (row["method"], row["shots"]) == ("gecko", 0) and row.get("against") and row["gain_low"] <= 0:
            gain = f"{row['gain']:+.2f} [{row['gain_low']:+.2f}, {row['gain_high']:+.2f}]"
            against = f"Against {row['against']}, GECKO-Zero's AUC differs by {gain}"
            yield "training", f"pretrained GECKO does no better than the untrained prior. {against}"
    if training is not None and choice.mapped == "gecko":
        for peak in training.query("method == 'gecko' and split == 'all'")["peak_attention"].tail(1):
            if peak < FLAT:
                yield "attention", f"it stayed flat ({peak:.1f} times the even share at most), so top tiles say little"
