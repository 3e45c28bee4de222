"""A slide's tiles and what was found in each, as GeoJSON for QuPath."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from pyutils.export.settings import MapOptions
from pyutils.gecko.settings import ABMIL, UNTRAINED
from pyutils.slides.grid import tile_side
from pyutils.stats.ridge import LinearModel, tile_scores
from pyutils.tables.features import SlideFeatures
from pyutils.task.files import written_whole
from pyutils.tissues.settings import COLOURS

COUNTED = "tiles"
# Any other method's map is the attention of GECKO or of one of its relatives.
MAPPED = {UNTRAINED: "concept resemblance", ABMIL: "ABMIL attention"}
TILE = (
    '{"type":"Feature","geometry":{"type":"Polygon","coordinates":[[[%d,%d],[%d,%d],[%d,%d],[%d,%d],[%d,%d]]]},'
    '"properties":{"objectType":"tile",%s"measurements":{'
)


@dataclass(frozen=True)
class Attention:
    """One method's `weights` for the tiles at `x` and `y`, which may be only some of a slide's."""

    method: str
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray


def write_tile_map(
    slide: SlideFeatures,
    path: Path,
    *,
    models: Mapping[str, LinearModel],
    attention: Attention | None,
    types: tuple[Sequence[str], np.ndarray] | None = None,
    megabytes: float = MapOptions.megabytes,
) -> None:
    """Nothing is written for features with no positions.

    `types` has the tissue types' names, and each tile's position among them. The models are linear, so the mean of a
    slide's tiles is their prediction for the slide. A map that would pass `megabytes` has larger squares, each with
    the mean of its tiles, their number and their commonest type.
    """
    if (corners := slide.corners) is None or not (side := tile_side(slide)):
        return
    values = {}
    if models:
        weights, intercepts = zip(*((model.weights, model.intercept) for model in models.values()), strict=True)
        scores = tile_scores(slide.embeddings, weights, intercepts)
        values = {f"predicted {target}": row for target, row in zip(models, scores.T, strict=True)}
    if attention:
        weight_at = dict(zip(zip(attention.x, attention.y, strict=True), attention.weights.tolist(), strict=True))
        # Over the even share, so that 1 is ordinary whatever the number of tiles.
        relative = len(weight_at) * np.array([weight_at.get((x, y), 0) for x, y in corners.tolist()])
        values[MAPPED.get(attention.method, "GECKO attention")] = relative
    classes, kinds = (list(map(_class, types[0], COLOURS)), types[1]) if types else ([""], np.zeros(len(corners), int))

    corners, longest = corners - slide.qupath_origin, max(classes, key=len)
    if len(corners) > _most_squares(values, longest, megabytes):
        corners, side, square_of = _merged(corners, side, _most_squares([*values, COUNTED], longest, megabytes))
        sizes = np.bincount(square_of)
        values = {name: np.bincount(square_of, column) / sizes for name, column in values.items()} | {COUNTED: sizes}
        kinds = np.argmax([np.bincount(square_of, kinds == at) for at in range(len(classes))], axis=0)
    (left, top), (right, bottom), layout = corners.T, (corners + side).T, _layout(values)
    rows = np.column_stack([left, top, right, top, right, bottom, left, bottom, left, top, *values.values()]).tolist()
    with written_whole(path) as partial, partial.open("w") as file:
        file.write('{"type":"FeatureCollection","features":[\n')
        lines = (layout % (*row[:10], classes[kind], *row[10:]) for row, kind in zip(rows, kinds.tolist(), strict=True))
        file.write(",\n".join(lines))
        file.write("\n]}\n")


def _class(name: str, colour: str) -> str:
    named = {"name": name, "color": list(bytes.fromhex(colour[1:]))}
    return '"classification":' + json.dumps(named, separators=(",", ":")) + ","


def _layout(names: Iterable[str]) -> str:
    return TILE + ",".join(f"{json.dumps(name).replace('%', '%%')}:%.5g" for name in names) + "}}}"


def _most_squares(names: Collection[str], classification: str, megabytes: float) -> int:
    longest = _layout(names) % (*[9_999_999] * 10, classification, *[-1.2345e-10] * len(names)) + ",\n"
    return max(int(megabytes * 1e6 - 100) // len(longest), 1)


def _merged(corners: np.ndarray, side: int, most: int) -> tuple[np.ndarray, int, np.ndarray]:
    """The corners and side of the smallest squares of whole tiles, at `most` so many, and each tile's square."""
    origin = corners.min(axis=0)
    for across in count(2):
        cells, square_of = np.unique((corners - origin + side // 2) // (across * side), axis=0, return_inverse=True)
        if len(cells) <= most:
            break
    return origin + cells * across * side, across * side, square_of
