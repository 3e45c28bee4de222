"""What the report shows of each encoder's tissue types."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from pyutils.benchmark.report.section import SECTION as BENCHMARK
from pyutils.display.drawing import Drawn, data_uri, remembered
from pyutils.display.overlays import as_jpeg, class_map
from pyutils.display.references import Methods, listed, titled
from pyutils.display.section import Facts, Handed, Renamed, Section
from pyutils.display.sharing import Safe, group_size, only
from pyutils.explain.tissue_types import RESAMPLES, TYPE_CARRIERS
from pyutils.store.memo import Memo
from pyutils.tissues.finding import AXES
from pyutils.tissues.report.carriers import first_type, sentence, types_figure
from pyutils.tissues.tables import GALLERY, TARGET_TILES, TYPES, GalleryTile, TargetTile, TypeSummary

# Of so many targets and slides, the page has the figures and the maps.
MOST_TARGETS, MOST_MAPS = 24, 4
MAP_PX = 520
SHARED_OF_TYPE = "type colour share site_variance follows_site pooled_as examples examples_recognised"


@dataclass(frozen=True)
class TargetView:
    sentence: str
    first: str | None  # the type that carries most of it
    figure: Drawn | None


@dataclass(frozen=True)
class TypesView:
    """Of one encoder."""

    types: list[TypeSummary]
    targets: dict[str, TargetView]
    gallery: dict[str, list[GalleryTile]]  # by type
    tiles: dict[str, dict[str, list[TargetTile]]]  # by target, and then by the title of a row of tiles
    uris: dict[str, str]  # by a tile's `picture`, if that could be cut
    maps: dict[str, list[str]]  # by slide: the URIs of its types, and of any thumbnail

    @property
    def named(self) -> bool:
        return self.types[0].named

    @property
    def shown(self) -> list[str]:
        return list(dict.fromkeys([*self.targets, *self.tiles]))[:MOST_TARGETS]


def _read(handed: Handed) -> dict[str, TypesView]:
    tissues = {name: _view(name, folder, handed) for name, folder in sorted(handed.files["tables"].items())}
    # A target whose tissues and cells were not measured leads with the picture of its tissue types instead.
    for target in (target for target in handed.views[BENCHMARK].targets if target.leads and not target.measured):
        view = tissues.get(target.verdict.features) if target.verdict else None
        if view and (typed := view.targets.get(target.name)) and typed.figure:
            handed.views[BENCHMARK] = handed.views[BENCHMARK].led_by(target.name, typed.figure)
            view.targets[target.name] = replace(typed, figure=None)
    return tissues


def _view(encoder: str, folder: Path, handed: Handed) -> TypesView:
    types, carriers = TYPES.rows(folder / "types.parquet"), handed.files["carriers"].get(encoder)
    gallery: dict[str, list[GalleryTile]] = {}
    for typical in GALLERY.rows(folder / "gallery.parquet"):
        gallery.setdefault(typical.type, []).append(typical)
    tiles: dict[str, dict[str, list[TargetTile]]] = {}
    for tile in TARGET_TILES.rows(handed.files["target_tiles"][encoder]):
        title = f"{tile.end.capitalize()} score" + (f" for {tile.class_}" if tile.class_ else "")
        tiles.setdefault(tile.target, {}).setdefault(title, []).append(tile)
    files = (file for part in handed.files[f"pictures of {encoder}"].values() for file in part.iterdir())
    uris = {f"pictures/{file.name}": data_uri(file.read_bytes(), "image/jpeg") for file in files}
    maps = dict(_maps(folder / "maps.parquet", [row.colour for row in types], handed))
    return TypesView(types, _targets(carriers, types, handed.memo) if carriers else {}, gallery, tiles, uris, maps)


def _targets(carriers: Path, types: list[TypeSummary], memo: Memo) -> dict[str, TargetView]:
    by_target, colours = defaultdict(list), {row.type: row.colour for row in types}
    for row in TYPE_CARRIERS.rows(carriers):
        by_target[row.target].append(row)
    return {
        target: TargetView(
            sentence(rows, [row.type for row in types if row.follows_site]),
            first_type(rows),
            remembered(memo, types_figure, rows, colours) if rank < MOST_TARGETS else None,
        )
        for rank, (target, rows) in enumerate(by_target.items())
    }


def _maps(path: Path, colours: list[str], handed: Handed) -> Iterator[tuple[str, list[str]]]:
    """Of slides that are evenly spaced in the order of their ids, and so not chosen for their looks."""
    placed = sorted(pq.read_table(path, columns=["slide_id", "side"]).drop_null()["slide_id"].to_pylist())
    for at in np.unique(np.linspace(0, len(placed) - 1, MOST_MAPS).astype(int)) if placed else ():
        (row,) = pq.read_table(path, filters=[("slide_id", "=", placed[at])]).to_pylist()
        picture = handed.pictures.get(placed[at])
        images = [class_map(np.column_stack([row["x"], row["y"]]), [colours[kind] for kind in row["type"]], picture)]
        images += [Image.open(picture[0])] if picture else []
        yield placed[at], [data_uri(as_jpeg(image, longest_px=MAP_PX), "image/jpeg") for image in images]


def _describe(tissues: dict[str, TypesView], facts: Facts, methods: Methods) -> Iterator[str]:
    for encoder, view in tissues.items():
        names = listed([row.type for row in view.types])
        how = (
            f"one of {names} by logistic regression on examples"
            if view.named
            else f"one of {len(view.types)} tissue types by k-means on the first {AXES} principal components of "
            "tiles within slides, allowing each slide an offset"
        )
        fitted = "That was fitted in an earlier cohort." if facts.applied else "No target was used for that."
        yield f"Each tile from {titled(encoder)} was given to {how}. {fitted}"
    if any(view.targets for view in tissues.values()):
        yield (
            "Each held-out prediction was split exactly into a term for the amount and one for the appearance of each "
            "type, which were added together for unnamed types. A term's share is its covariance with the target "
            f"within sites, over the prediction's, with an interval from {RESAMPLES:,} resamples of the patients."
        )


def _share(tissues: dict[str, TypesView], memo: Memo) -> dict[str, Safe]:
    shared = {}
    for encoder, view in tissues.items():
        types = [only(row, SHARED_OF_TYPE, patients=group_size(row.patients)) for row in view.types]
        shared[encoder] = only(view, "named targets shown", types=types, gallery={}, tiles={}, maps={})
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
    sheets=lambda handed: handed.sheets(types="The tissue types."),
    save=_save,
)
