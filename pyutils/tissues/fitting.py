"""Fit one encoder's tissue types: from the user's examples, or else from a sample of the cohort's tiles."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pyutils.pooling.patients import usable_slides
from pyutils.pooling.reduced import read_reduced
from pyutils.slides.grid import seeded_sample
from pyutils.tables.parquet import stamp_of
from pyutils.task.command import Staged
from pyutils.task.errors import InputError, examples
from pyutils.tissues.finding import find_types
from pyutils.tissues.model import FittedOn, save_types
from pyutils.tissues.naming import kept_examples, recognised_examples, teach_types
from pyutils.tissues.settings import Fitting
from pyutils.tissues.tables import EXAMPLES

MOST_SLIDES = 1024
# Beyond one for each slide, the sample needs so many different tiles for each type.
FEWEST_TILES = 5


def run_fitting(job: Fitting, sampled: Staged, shown: Staged, mean: Path, status: Path, out: Path) -> None:
    """From the examples that were `shown`, or else from each batch's `sampled` tiles. Too few of those give no file."""
    recipe, usable = stamp_of(mean)["recipe"], sorted(usable_slides(status))
    stamp = FittedOn(features=job.encoder, recipe=recipe)
    if job.names:
        names, (features, types) = list(job.names), _examples(job, shown, usable, recipe["dimensions"])
        recognised = recognised_examples(names, features, types)
        stamp["examples"] = np.bincount(types).tolist()
        stamp["examples_recognised"] = np.bincount(types[recognised], minlength=len(names)).tolist()
        save_types(teach_types(names, features, types), out, stamp)
        return
    chosen = {usable[at] for at in seeded_sample(len(usable), size=MOST_SLIDES, seed=job.seed, slide_id="")}
    tiles = read_reduced(sampled, chosen).vectors
    parts = [np.asarray(tiles.pop(slide), np.float32).reshape(-1, recipe["dimensions"]) for slide in sorted(tiles)]
    if sum(len(np.unique(part.sum(axis=1))) - 1 for part in parts) >= FEWEST_TILES * job.count:
        slides = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        save_types(find_types(np.vstack(parts), slides, count=job.count, seed=job.seed), out, stamp)


def _examples(job: Fitting, shown: Sequence[Path], usable: list[str], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Their `(examples, dimensions)`, and their positions among the names."""
    rows = pa.concat_tables([EXAMPLES.table([]), *map(EXAMPLES.read, shown)]).to_pandas()
    rows = rows[rows["slide_id"].isna() | rows["slide_id"].isin(usable)]
    if lacking := sorted(set(job.names) - set(rows["type"])):
        raise InputError(
            f"--tissue_types: no usable tile from {job.encoder} is an example of {examples(lacking)}. Its slides "
            "failed, or its annotations are smaller than a tile. Add examples, or remove that type."
        )
    if widths := set(rows["embedding"].map(len)) - {width}:
        raise InputError(
            f"--tissue_types: {job.encoder} gives {widths.pop()} values for an image, and the slides' features have "
            f"{width}. Give the examples as tiles of those slides."
        )
    # Sorted, so that the order of rows and of batches changes nothing.
    rows = rows.sort_values("embedding", key=lambda column: column.map(np.ndarray.tobytes))
    kept = kept_examples(types := pd.Index(job.names).get_indexer(rows["type"]), seed=job.seed)
    return np.stack(rows["embedding"].iloc[kept]), types[kept]
