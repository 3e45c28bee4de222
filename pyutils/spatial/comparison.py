"""One slide's predicted tiles against its measured spots."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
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
from pyutils.stats.autocorrelated import map_correlation
from pyutils.tables.features import FEATURES, embedding_blocks, read_corners
from pyutils.tables.parquet import Row
from pyutils.task.errors import InputError, examples

FEWEST_TILES = 20


def compare_slide(
    features: Path,
    spots_file: Path,
    models: Models,
    *,
    slide: Path | None,
    gene_share: float,
    gene_map: Mapping[str, str] | None = None,
    encoding: str = UTF8,
    warnings: list[str] | None = None,
) -> Iterator[Row]:
    """A row for each target, with the columns of both tables. Spots whose centres lie in one tile are averaged."""
    if (corners := read_corners(features)) is None:
        raise InputError("its features have no positions. Give the slide, or features with coordinates.")
    if not models.by_target:
        raise InputError("no gene or programme has a model without this slide's patient. Give more patients with RNA.")
    about, wanted = FEATURES.provenance(features), {gene.upper() for genes in models.genes.values() for gene in genes}
    spots = read_spots(
        spots_file,
        lambda names: sorted({at for gene, own in gene_columns(names).items() if gene in wanted for at in own}),
        gene_map=gene_map,
        encoding=encoding,
    )
    if spots.passed_over and warnings is not None:
        names = examples(spots.passed_over)
        warnings.append(f"{spots_file.name}: these columns are no counts, unlike the rest, and are not used: {names}.")
    side = about["slide"].get("tile_level0_px") or spacing(corners)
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
    density = pd.Series(nuclei_in_tiles(slide, corners[used], about), used) if slide else None
    cells = ((corners - corners.min(axis=0)) / spacing(corners)).round().astype(int)
    for programme in scored.programmes:
        row = {"target": programme.target, "held_out": models.held_out, "genes": len(programme.found)}
        row |= {"spots": len(tile), "spots_on_tiles": int(inside.sum())}
        if programme.reason:
            yield row | {"reason": f"among the spots, {programme.reason.replace('patient', 'spot')}"}
            continue
        truth = measured[programme.target].dropna()
        ours, nuclei = predicted[programme.target][truth.index], None if density is None else density[truth.index]
        if len(truth) < FEWEST_TILES or min(truth.nunique(), ours.nunique()) < 2:
            yield row | {"reason": f"its measured and its predicted values must both vary, over {FEWEST_TILES} tiles"}
            continue
        places = cells[truth.index]
        row |= asdict(map_correlation(places, ours.to_numpy(), truth.to_numpy())) | {"n": len(truth)}
        if nuclei is not None and nuclei.nunique() > 1:
            alone = map_correlation(places, nuclei.to_numpy(), truth.to_numpy())
            # Some programmes rise with the number of cells and others fall.
            row |= {"rho_density": alone.rho, "p_density": 2 * min(alone.p, 1 - alone.p), "density": nuclei.tolist()}
        x, y = corners[truth.index].T.tolist()
        yield row | {"x": x, "y": y, "predicted": ours.tolist(), "measured": truth.tolist()}
