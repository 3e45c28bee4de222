"""What the report shows of each encoder's tissue types."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from pyutils.benchmark.report.section import SECTION as BENCHMARK
from pyutils.display.drawing import data_uri, remembered
from pyutils.display.overlays import as_jpeg, class_map
from pyutils.display.references import Methods, listed, titled
from pyutils.display.section import Facts, Handed, Renamed, Section
from pyutils.display.sharing import Safe, group_size, only
from pyutils.store.memo import Memo
from pyutils.tables.parquet import Row
from pyutils.tissues.carriers import RESAMPLES
from pyutils.tissues.finding import AXES
from pyutils.tissues.report.carriers import named_carriers, sentence, types_figure
from pyutils.tissues.tables import CARRIERS, GALLERY, TARGET_TILES, TYPES

# Of so many targets and slides, the page has the figures and the maps.
MOST_TARGETS, MOST_MAPS = 24, 4
MAP_PX = 520
SHARED_OF_TYPE = "type colour share site_variance follows_site pooled_as examples examples_recognised"


def _read(handed: Handed) -> dict[str, Row]:
    tissues = {name: _encoder(name, folder, handed) for name, folder in sorted(handed.files["tables"].items())}
    _lead_with_types(handed.views[BENCHMARK]["leading"], tissues)
    return tissues


def _lead_with_types(leading: list[Row], tissues: Row) -> None:
    """A target whose tissues and cells were not measured leads with the picture of its tissue types instead."""
    for target in (target for target in leading if not target["measured"]):
        typed = tissues.get(target["verdict"]["features"], {"targets": {}})["targets"].get(target["name"])
        if typed and typed["figure"]:
            target["figures"] = list(filter(None, [target["carriers"], *target["figures"]]))
            target["carriers"], typed["figure"] = typed["figure"], None


def _encoder(name: str, folder: Path, handed: Handed) -> Row:
    types = {row["type"]: row for row in TYPES.read(folder / "types.parquet").to_pylist()}
    colours, parts = {kind: row["colour"] for kind, row in types.items()}, handed.files[f"pictures of {name}"]
    files = {f"pictures/{file.name}": file for part in parts.values() for file in part.iterdir()}
    gallery, tiles, carriers = (
        defaultdict(list),
        _target_tiles(handed.files["target_tiles"][name], files),
        defaultdict(list),
    )
    for row in GALLERY.read(folder / "gallery.parquet").to_pylist():
        gallery[row["type"]].append(_shown(row, files))
    for row in CARRIERS.read(path).to_pylist() if (path := handed.files["carriers"].get(name)) else ():
        carriers[row["target"]].append(row)
    targets = {
        target: {
            "sentence": sentence(rows, types),
            "first": next((row["type"] for row in named_carriers(rows)), None),
            "figure": remembered(handed.memo, types_figure, rows, colours) if rank < MOST_TARGETS else None,
        }
        for rank, (target, rows) in enumerate(carriers.items())
    }
    return {
        "types": list(types.values()),
        "named": any(row["named"] for row in types.values()),
        "targets": targets,
        "shown": list(targets | tiles)[:MOST_TARGETS],
        "gallery": dict(gallery),
        "tiles": tiles,
        "maps": list(_maps(folder / "maps.parquet", list(colours.values()), handed)),
    }


def _shown(tile: Row, files: Mapping[str, Path]) -> Row:
    return tile | {
        "uri": data_uri(files[tile["picture"]].read_bytes(), "image/jpeg") if tile["picture"] in files else None
    }


def _target_tiles(path: Path, files: Mapping[str, Path]) -> dict[str, dict[str, list[Row]]]:
    """By target, and then by the title of a row of tiles."""
    tiles: dict[str, dict[str, list[Row]]] = {}
    for row in TARGET_TILES.read(path).to_pylist():
        title = f"{row['end'].capitalize()} score" + (f" for {row['class']}" if row["class"] else "")
        tiles.setdefault(row["target"], {}).setdefault(title, []).append(_shown(row, files))
    return tiles


def _maps(path: Path, colours: list[str], handed: Handed) -> Iterator[Row]:
    """Of slides that are evenly spaced in the order of their ids, and so not chosen for their looks."""
    placed = sorted(pq.read_table(path, columns=["slide_id", "side"]).drop_null()["slide_id"].to_pylist())
    for at in np.unique(np.linspace(0, len(placed) - 1, MOST_MAPS).astype(int)) if placed else ():
        (row,) = pq.read_table(path, filters=[("slide_id", "=", placed[at])]).to_pylist()
        picture = handed.pictures.get(placed[at])
        images = [class_map(np.column_stack([row["x"], row["y"]]), [colours[kind] for kind in row["type"]], picture)]
        images += [Image.open(picture[0])] if picture else []
        yield {
            "slide_id": placed[at],
            "uris": [data_uri(as_jpeg(own, longest_px=MAP_PX), "image/jpeg") for own in images],
        }


def _describe(tissues: dict[str, Row], facts: Facts, methods: Methods) -> Iterator[str]:
    for encoder, own in tissues.items():
        names = listed([row["type"] for row in own["types"]])
        how = (
            f"one of {names} by logistic regression on examples"
            if own["named"]
            else f"one of {len(own['types'])} tissue types by k-means on the first {AXES} principal components of "
            "tiles within slides, allowing each slide an offset"
        )
        fitted = "That was fitted in an earlier cohort." if facts.applied else "No target was used for that."
        yield f"Each tile from {titled(encoder)} was given to {how}. {fitted}"
    if any(own["targets"] for own in tissues.values()):
        yield (
            "Each held-out prediction was split exactly into a term for the amount and one for the appearance of each "
            "type, which were added together for unnamed types. A term's share is its covariance with the target "
            f"within sites, over the prediction's, with an interval from {RESAMPLES:,} resamples of the patients."
        )


def _share(tissues: dict[str, Row], memo: Memo) -> dict[str, Safe]:
    shared = {}
    for encoder, view in tissues.items():
        types = [only(row, SHARED_OF_TYPE, patients=group_size(row["patients"])) for row in view["types"]]
        shared[encoder] = only(view, "named targets shown", types=types, gallery={}, tiles={}, maps=[])
    return shared


def _save(handed: Handed, renamed: Renamed, models: Path) -> None:
    for encoder, folder in handed.files["tables"].items():
        (models / "tissues" / encoder).mkdir(parents=True)
        shutil.copyfile(folder / "types.safetensors", models / "tissues" / encoder / "types.safetensors")


SECTION = Section(
    name="tissues",
    title="Tissues",
    package=__package__,
    read=_read,
    describe=_describe,
    share=_share,
    aggregates=("tissues",),
    save=_save,
)
