"""The steps of the comparison with spatial RNA."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from pyutils.pooling.patients import read_representation
from pyutils.predict.saved import read_models
from pyutils.predict.settings import Scoring
from pyutils.predict.study import read_study
from pyutils.readers.gene_names import read_gene_map
from pyutils.spatial.comparison import compare_slide
from pyutils.spatial.models import refitted_models, saved_models
from pyutils.spatial.settings import Settings
from pyutils.spatial.tables import MAPS, SPATIAL, Agreement, TileMap
from pyutils.stats.multiplicity import benjamini_hochberg
from pyutils.tables.results import STATUS, write_with_tsv
from pyutils.task.batch import Entry, staged_slides
from pyutils.task.command import Staged
from pyutils.task.errors import InputError, SlideError


def run_comparison(
    settings: Settings,
    *,
    listed: list[Entry],
    spots: Staged,
    batch: list[Entry],
    staged: Path,
    features: Path,
    representation: Path,
    saved: Path | None,
    gene_map: Staged,
    status: Path,
    cohort: Path,
    out: Path,
) -> str:
    """Compare the tile predictions of the `listed` slides with their `spots`. Returns a line for each warning.

    `batch` has those whose pixels are `staged`, `features` a file for each, and `saved` a finished run's models.
    """
    means, pooled = read_representation(representation)
    encoder, finished = pooled["features"], read_models(saved, [representation]) if saved else []
    study = read_study(cohort, Scoring(components=settings.components))
    refitted = cache(partial(refitted_models, study, means))
    usable = {slide.slide_id: slide for slide in STATUS.rows(status) if slide.status == "ok"}
    pixels = {slide.slide_id: slide.path for slide in staged_slides(batch, staged)}
    symbols = read_gene_map(gene_map[0], encoding=settings.encoding) if gene_map else None
    rows, maps, warnings = list[Agreement](), list[TileMap](), list[str]()
    for name, measured in zip((entry.slide_id for entry in listed), spots, strict=True):
        if name not in usable or not (file := features / f"{name}.parquet").exists():
            continue
        patient, site = usable[name].patient_id, usable[name].site if settings.hold_out == "site" else None
        if saved:
            models = saved_models(finished, encoder, patient)
        else:
            models = refitted(fold=study.folds.get(patient), site=site)
        try:
            agreements, tile_maps = compare_slide(
                file,
                measured,
                models,
                encoder=encoder,
                slide=pixels.get(name),
                gene_share=settings.gene_share,
                gene_map=symbols,
                encoding=settings.encoding,
                warnings=warnings,
            )
            rows += agreements
            maps += tile_maps
        except (InputError, SlideError) as error:
            rows.append(Agreement(name, None, encoder, reason=str(error)))
            warnings.append(f"The spots of slide {name} are left out: {error}")
    SPATIAL.write(out / "spatial.parquet", rows)
    MAPS.write(out / "spatial_maps.parquet", maps)
    return "\n".join(warnings)


def run_conclusions(parts: Sequence[Path], out: Path) -> None:
    """Join every batch's comparisons, and correct for their number."""
    rows = [row for part in parts for row in SPATIAL.rows(part / "spatial.parquet")]
    rows.sort(key=lambda row: (row.slide_id, row.target or "", row.features))
    corrected = benjamini_hochberg(np.array([row.p for row in rows], float))
    write_with_tsv(
        SPATIAL, out / "spatial.parquet", [replace(row, q=q) for row, q in zip(rows, corrected, strict=True)]
    )
    MAPS.write_parts(out / "spatial_maps.parquet", (MAPS.read(part / "spatial_maps.parquet") for part in parts))
