"""The last reading of a batch's tiles: each slide's map for QuPath, and its tiles that score highest and lowest."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow.parquet as pq

from pyutils.export.qupath import Attention, write_tile_map
from pyutils.export.settings import MapOptions
from pyutils.predict.fold_models import HeldOut, read_held_out
from pyutils.predict.saved import SavedTables
from pyutils.slides.grid import tile_side
from pyutils.stats.ridge import LinearModel, tile_scores
from pyutils.tables.features import SlideFeatures
from pyutils.tables.parquet import stamp_of
from pyutils.tables.results import SlideStatus
from pyutils.task.errors import InputError, examples
from pyutils.tissues.tables import TARGET_TILES, TYPED, ReadSlides, TargetTile, usable_rows


@dataclass(frozen=True)
class TileTables:
    """What is known of the tiles. All but the status may be lacking."""

    status: Path
    models: Path | None = None
    attention: Path | None = None  # of every one of GECKO's methods
    leads: Path | None = None  # it says which of those is shown
    typed: Path | None = None
    held_out: Path | None = None


# Nextflow gives one folder, in which each file is named as its field.
StagedTables = Annotated[TileTables, lambda folder: TileTables(**{path.stem: path for path in folder.iterdir()})]


def run_maps(
    options: MapOptions, encoder: str, features: ReadSlides, tables: StagedTables, extremes: Path, out: Path
) -> None:
    """Maps go below `out`, if they are wanted. The table of `extremes` is written if there are held-out models."""
    models, attention = _models(tables.models, encoder, options.targets), _attention(tables, encoder)
    kinds = {row.slide_id: row.type for row in TYPED.rows(tables.typed)} if tables.typed else {}
    names = TYPED.provenance(tables.typed)["names"] if tables.typed else []
    usable, held_out = usable_rows(tables.status), read_held_out(tables.held_out) if tables.held_out else None
    tiles: list[TargetTile] = []
    for slide in features(usable):
        name = slide.slide_id
        types = (names, kinds[name]) if kinds else None
        if options.wanted:
            path = out / "qupath" / encoder / f"{name}.geojson"
            write_tile_map(
                slide, path, models=models, attention=attention.get(name), types=types, megabytes=options.megabytes
            )
        if held_out and types:
            tiles += _extremes(slide, usable[name], held_out, *types)
    if held_out:
        best_first = list(dict.fromkeys((model.target, model.class_) for model in held_out.models))
        TARGET_TILES.write(extremes, tiles, {"best_first": best_first})


def _extremes(
    slide: SlideFeatures, owner: SlideStatus, held_out: HeldOut, names: Sequence[str], kinds: np.ndarray
) -> Iterator[TargetTile]:
    """The slide's highest and lowest tile by each model that was not trained on its patient."""
    if not (models := held_out.of(owner.patient_id)):
        return
    weights, intercepts = [model.weights for model in models], [model.intercept for model in models]
    side = tile_side(slide)
    for model, scores in zip(models, tile_scores(slide.embeddings, weights, intercepts).T, strict=True):
        for end, row in (("highest", scores.argmax()), ("lowest", scores.argmin())):
            x, y = (None, None) if slide.corners is None else slide.corners[row]
            yield TargetTile(
                target=model.target,
                class_=model.class_,
                end=end,
                score=scores[row],
                type=names[kinds[row]],
                patient_id=owner.patient_id,
                site=owner.site,
                slide_id=slide.slide_id,
                row=row,
                x=x,
                y=y,
                side=side,
            )


def _models(path: Path | None, encoder: str, targets: Collection[str]) -> dict[str, LinearModel]:
    saved = SavedTables.kinds()["models"].rows(path) if path else []
    if unknown := sorted(set(targets) - {row.target for row in saved}):
        raise InputError(
            f"--tile_map_targets: there is no model of {examples(unknown)}. Spell them as cohort/programmes.tsv does."
        )
    return {
        " = ".join(filter(None, (row.target, row.class_))): row.fit
        for row in saved
        if row.features == encoder and (not targets or row.target in targets)
    }


def _attention(tables: TileTables, encoder: str) -> dict[str, Attention]:
    """By slide, of those whose tiles have positions."""
    if not (tables.attention and tables.leads and encoder in (leads := stamp_of(tables.leads))["encoders"]):
        return {}
    method = leads["choice"]["mapped"]
    rows = pq.read_table(tables.attention, filters=[("method", "=", method)]).to_pandas().dropna(subset="x")
    return {row.slide_id: Attention(method, row.x, row.y, row.attention) for row in rows.itertuples()}
