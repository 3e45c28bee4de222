"""One slide's predicted tiles against its measured spots."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from pyutils.cohort.targets import gene_columns, programme_scores
from pyutils.readers.spots import read_spots
from pyutils.readers.text import UTF8
from pyutils.slides.grid import spacing
from pyutils.spatial.density import nuclei_in_tiles
from pyutils.spatial.models import Models
from pyutils.spatial.tables import Agreement, TileMap
from pyutils.stats.autocorrelated import map_correlation
from pyutils.tables.features import embedding_blocks, feature_stamp, read_corners
from pyutils.task.errors import InputError, examples

FEWEST_TILES = 20


def compare_slide(
    features: Path,
    spots_file: Path,
    models: Models,
    *,
    encoder: str,
    slide: Path | None,
    gene_share: float,
    gene_map: Mapping[str, str] | None = None,
    encoding: str = UTF8,
    warnings: list[str] | None = None,
) -> tuple[list[Agreement], list[TileMap]]:
    """For each target. `features` is named after its slide. Spots whose centres lie in one tile are averaged."""
    if (corners := read_corners(features)) is None:
        raise InputError("its features have no positions. Give the slide, or features with coordinates.")
    if not models.by_target:
        raise InputError("no gene or programme has a model without this slide's patient. Give more patients with RNA.")
    stamp, wanted = feature_stamp(features), {gene.upper() for genes in models.genes.values() for gene in genes}
    spots = read_spots(
        spots_file,
        lambda names: sorted({at for gene, columns in gene_columns(names).items() if gene in wanted for at in columns}),
        gene_map=gene_map,
        encoding=encoding,
    )
    if spots.passed_over and warnings is not None:
        names = examples(spots.passed_over)
        warnings.append(f"{spots_file.name}: these columns are no counts, unlike the rest, and are not used: {names}.")
    side = stamp["slide"].get("tile_level0_px") or spacing(corners)
    distance, tile = KDTree(corners + side / 2).query(spots.centres, p=np.inf)
    inside = distance <= side / 2
    if len(used := np.unique(tile[inside])) < FEWEST_TILES:
        raise InputError(
            f"{spots_file.name}: its {len(tile)} spots lie on {len(used)} tiles, and {FEWEST_TILES} are needed. "
            "Check that x and y are in level-0 pixels of this slide."
        )

    genes = {target: models.genes[target] for target in models.by_target}
    scored = programme_scores(spots.expression[inside], genes, gene_share=gene_share)
    measured = scored.scores.groupby(tile[inside]).mean()
    blocks = (
        [model.predict(block.astype(float)) for model in models.by_target.values()]
        for block in embedding_blocks(features)
    )
    predicted = pd.DataFrame(np.hstack(list(blocks)).T, columns=list(models.by_target))
    density = pd.Series(nuclei_in_tiles(slide, corners[used], stamp), used) if slide else None
    cells = ((corners - corners.min(axis=0)) / spacing(corners)).round().astype(int)
    rows, maps = [], []
    for programme in scored.programmes:
        row = Agreement(features.stem, programme.target, encoder, held_out=models.held_out, genes=len(programme.found))
        row = replace(row, spots=len(tile), spots_on_tiles=int(inside.sum()))
        if programme.reason:
            rows.append(replace(row, reason=f"among the spots, {programme.reason.replace('patient', 'spot')}"))
            continue
        truth = measured[programme.target].dropna()
        ours = predicted[programme.target][truth.index]
        if len(truth) < FEWEST_TILES or min(truth.nunique(), ours.nunique()) < 2:
            reason = f"its measured and its predicted values must both vary, over {FEWEST_TILES} tiles"
            rows.append(replace(row, reason=reason))
            continue
        nuclei = None if density is None or density[truth.index].nunique() < 2 else density[truth.index].to_numpy()
        x, y = corners[truth.index].T.tolist()
        maps.append(TileMap(row.slide_id, programme.target, encoder, x, y, ours.to_numpy(), truth.to_numpy(), nuclei))
        rows.append(_tested(row, maps[-1], cells[truth.index]))
    return rows, maps


def _tested(row: Agreement, tiles: TileMap, cells: np.ndarray) -> Agreement:
    test = map_correlation(cells, tiles.predicted, tiles.measured)
    row = replace(row, rho=test.rho, p=test.p, n=len(cells), effective_n=test.effective_n)
    if tiles.density is None:
        return row
    alone = map_correlation(cells, tiles.density, tiles.measured)
    # Some programmes rise with the number of cells and others fall.
    return replace(row, rho_density=alone.rho, p_density=2 * min(alone.p, 1 - alone.p))
