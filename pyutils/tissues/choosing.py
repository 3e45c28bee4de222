"""Choose the few tiles that are shown, from as many patients and hospitals as there are."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pyutils.tables.parquet import Row
from pyutils.tables.results import write_with_tsv
from pyutils.tissues.tables import GALLERY, HELD_OUT, TARGET_TILES

# So many tiles stand for a type or for one end of a target, and so many of the best targets have theirs as pictures.
SHOWN, MOST_PICTURED = 8, 8


@dataclass(frozen=True)
class Picture:
    """A tile to cut. `picture` is its file, from the folder of its encoder's tissue types."""

    patient_id: str
    slide_id: str
    x: int
    y: int
    side: int
    picture: str


def spread_out(candidates: Iterable[Row]) -> list[Row]:
    """The first by their `order`, but one for a patient, and a hospital's second only after every other's first."""
    by_patient: dict[str, Row] = {}
    for row in sorted(candidates, key=_order):
        by_patient.setdefault(row["patient_id"], row)
    taken: Counter[str | None] = Counter()
    turns = []
    for row in by_patient.values():
        taken[site := None if pd.isna(row["site"]) else row["site"]] += 1
        turns.append((taken[site], _order(row), row))
    chosen = [row for *_, row in sorted(turns, key=lambda turn: turn[:2])[:SHOWN]]
    return [row | {"rank": rank} for rank, row in enumerate(sorted(chosen, key=_order), 1)]


def _order(row: Row) -> tuple[float, str]:
    return row["order"], row["slide_id"]


def with_pictures(rows: list[Row], pictured: bool) -> list[Row]:
    return [row | {"picture": "pictures/{slide_id}-{x}-{y}.jpg".format(**row)} for row in rows] if pictured else rows


def run_choice(gallery: Path, held_out: Path | None, extremes: Sequence[Path], out: Path) -> list[Picture]:
    """Write the tiles behind each target, from each batch's `extremes`. Returns these and the gallery's to cut."""
    shown, candidates = GALLERY.read(gallery).to_pylist(), defaultdict(list)
    for row in (row for path in extremes for row in TARGET_TILES.read(path).to_pylist()):
        order = -row["score"] if row["end"] == "highest" else row["score"]
        candidates[row["target"], row["class"], row["end"]].append(row | {"order": order})
    models = HELD_OUT.read(held_out).select(["target", "class"]).to_pylist() if held_out else []
    pictured, rows = any(row["picture"] for row in shown), []
    for rank, (target, label) in enumerate(dict.fromkeys((row["target"], row["class"]) for row in models)):
        for end in ("highest", "lowest"):
            rows += with_pictures(spread_out(candidates[target, label, end]), pictured and rank < MOST_PICTURED)
    write_with_tsv(TARGET_TILES, out, rows, GALLERY.provenance(gallery))
    wanted = {row["picture"]: row for row in shown + rows if row.get("picture")}
    return [Picture(**{name: row[name] for name in Picture.__annotations__}) for row in wanted.values()]
