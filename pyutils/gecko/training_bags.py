"""Bags of bounded size: all that a task which trains on the whole cohort is given of its tiles."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pyutils.mil.bags import Bags, staged_bags
from pyutils.mil.settings import BagJob
from pyutils.readers.concepts import ConceptRow, Region
from pyutils.slides.annotated import annotated_tiles
from pyutils.slides.grid import seeded_sample, tile_side
from pyutils.tables.arrays import read_arrays, write_arrays
from pyutils.tables.features import BLOCK_TILES, feature_stamp, feature_writer, read_slide
from pyutils.task.errors import InputError

SUMMARY = "gecko_bags"
# Examples of one concept from one slide.
MOST_ANNOTATED = 20
# A tile's position, and the overhead of Parquet on its numbers.
POSITION_BYTES, OVERHEAD = 16, 1.01


@dataclass
class BagSummary:
    """What the plan of the splits needs to know of the bags."""

    tiles: dict[str, list[int]] = field(default_factory=dict)  # by slide: how many its bag has, and of how many
    examples: dict[int, np.ndarray] = field(default_factory=dict)  # by the row of the concept file
    dimensions: int = 0  # of the concept encoder


def example_tile(row: ConceptRow, file: Path, regions: Sequence[Region] = ()) -> np.ndarray:
    """`(examples, dimensions)`: one tile of the slide's feature file, the mean of all, or some that are annotated."""
    slide = read_slide(file)
    if not row.region:
        tiles = row.tiles_in(len(slide.embeddings), slide.corners, tile_side(slide))
        return np.asarray(slide.embeddings[tiles].mean(axis=0, keepdims=True))
    if not (tiles := np.flatnonzero(annotated_tiles(regions, slide) == row.region)).size:
        raise InputError(f"{row.place}: no tile has its middle in those areas. Draw larger ones, or remove them.")
    return np.asarray(
        slide.embeddings[tiles[seeded_sample(len(tiles), size=MOST_ANNOTATED, seed=0, slide_id=slide.slide_id)]]
    )


def run_sampling(job: BagJob, features: Path, out: Path) -> None:
    """Draw the training bags of a batch of slides, and take from them the tiles that are examples of concepts."""
    files = {path.stem: path for path in features.glob("concept/*")}
    tiles = write_bags(staged_bags(features), out / "bags", tiles=job.tiles, slide_bytes=job.slide_bytes, seed=job.seed)
    examples = {
        str(at): example_tile(row, files[row.slide_id], job.regions)
        for at, row in job.examples.items()
        if row.slide_id in files
    }
    dimensions = feature_stamp(files[min(files)])["recipe"]["dimensions"]
    write_arrays(out / "summary.safetensors", SUMMARY, examples, {"tiles": tiles, "dimensions": dimensions})


def write_bags(bags: Bags, folder: Path, *, tiles: int, slide_bytes: float, seed: int) -> dict[str, list[int]]:
    """A seeded sample of each slide that is within both limits, as feature files in `concept/` and maybe `deep/`."""
    counts = {}
    for slide in bags.concept:
        bag = bags[slide]
        parts = {"concept": (bags.concept[slide], bag.concept)}
        if bags.deep[slide] != bags.concept[slide]:
            parts["deep"] = (bags.deep[slide], bag.deep)
        tile_bytes = OVERHEAD * sum(values[0].nbytes + POSITION_BYTES for _, values in parts.values())
        size = max(1, min(tiles, int(slide_bytes / tile_bytes)))
        sample = seeded_sample(len(bag.deep), size=size, seed=seed, slide_id=slide)
        for name, (source, values) in parts.items():
            stamp = {**feature_stamp(source), "bag": {"tiles": len(sample), "seed": seed}}
            with feature_writer(folder / name / source.name, stamp) as writer:
                for rows in np.split(sample, range(BLOCK_TILES, len(sample), BLOCK_TILES)):
                    writer.append(values[rows], None if bag.corners is None else bag.corners[rows])
        counts[slide] = [len(sample), len(bag.deep)]
    return counts


def read_summaries(paths: Iterable[Path]) -> BagSummary:
    """Of all batches together."""
    summary = BagSummary()
    for path in paths:
        arrays, stamp = read_arrays(path, SUMMARY)
        summary.tiles |= stamp["tiles"]
        summary.examples |= {int(row): vector for row, vector in arrays.items()}
        summary.dimensions = stamp["dimensions"]
    return summary


def sampling_note(tiles: Mapping[str, list[int]]) -> str | None:
    """What the report says if any bag is smaller than its slide."""
    if not (cut := [kept for kept, whole in tiles.values() if kept < whole]):
        return None
    return (
        f"training saw a random {max(cut):,} tiles of each of the {len(cut):,} slides that have more, as --bag_tiles "
        "and --bags_gb allow. Scores, attention and top tiles come from all tiles"
    )
