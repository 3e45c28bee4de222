"""Choose the few tiles that are shown, from as many patients and hospitals as there are."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pyutils.tables.pictures import Picture
from pyutils.tables.results import write_with_tsv
from pyutils.task.command import Staged
from pyutils.task.records import write_record
from pyutils.tissues.tables import GALLERY, TARGET_TILES, GalleryTile, TargetTile

# So many tiles stand for a type or for one end of a target, and so many of the best targets have theirs as pictures.
SHOWN, MOST_PICTURED = 8, 8
Tile = TypeVar("Tile", GalleryTile, TargetTile)


def spread_out(candidates: Iterable[Tile], merit: Callable[[Tile], float], *, pictured: bool) -> list[Tile]:
    """The best, ranked: but one for a patient, and a hospital's second only after every other's first."""
    by_patient: dict[str, Tile] = {}
    for tile in sorted(candidates, key=lambda tile: (-merit(tile), tile.slide_id)):
        by_patient.setdefault(tile.patient_id, tile)
    taken: Counter[str | None] = Counter()
    turns = {}
    for patient, tile in by_patient.items():
        taken[tile.site] += 1
        turns[patient] = taken[tile.site]
    chosen = sorted(turns, key=turns.__getitem__)[:SHOWN]
    return [
        replace(tile, rank=rank, picture=f"pictures/{tile.slide_id}-{tile.x}-{tile.y}.jpg" if pictured else None)
        for rank, tile in enumerate((tile for tile in by_patient.values() if tile.patient_id in chosen), 1)
    ]


def run_choice(gallery: Path, extremes: Staged, wanted: Path, out: Path) -> None:
    """Write the tiles behind each target, from each batch's `extremes`. These and the gallery's are `wanted` cut."""
    typical, candidates = GALLERY.rows(gallery), defaultdict(list)
    for tile in (tile for path in extremes for tile in TARGET_TILES.rows(path)):
        candidates[tile.target, tile.class_, tile.end].append(tile)
    best_first = TARGET_TILES.provenance(extremes[0])["best_first"] if extremes else []
    has_pixels, chosen = any(tile.picture for tile in typical), []
    for rank, (target, label) in enumerate(best_first):
        pictured = has_pixels and rank < MOST_PICTURED
        chosen += spread_out(candidates[target, label, "highest"], lambda tile: tile.score, pictured=pictured)
        chosen += spread_out(candidates[target, label, "lowest"], lambda tile: -tile.score, pictured=pictured)
    write_with_tsv(TARGET_TILES, out, chosen, GALLERY.provenance(gallery))
    write_record(wanted, _pictures([*typical, *chosen]))


def _pictures(tiles: Iterable[GalleryTile | TargetTile]) -> list[Picture]:
    """Each once."""
    return [
        Picture(Path(file).name, tile.patient_id, tile.slide_id, [(tile.x or 0, tile.y or 0)], tile.side or 0)
        for file, tile in {tile.picture: tile for tile in tiles if tile.picture}.items()
    ]
