"""What the report shows of one encoder's atlas."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from PIL import Image

from pyutils.atlas.discovery import UNION, as_adjusted
from pyutils.atlas.report.figures import hospital_figure, map_figure, survival_figures, trend_figures
from pyutils.atlas.settings import ALPHA, Settings
from pyutils.atlas.tables import PROTOTYPES, Association, AtlasStamp, AtlasTables, Enrichment, PathwayTest, Prototype
from pyutils.display.drawing import Drawn, data_uri, remembered
from pyutils.display.formats import p, rho
from pyutils.display.overlays import as_jpeg, heat_overlay
from pyutils.display.references import listed
from pyutils.store.memo import Memo
from pyutils.tables.results import CHART_CONCEPTS, ChartConcept

# The files have every row; these keep the page small.
MOST_ROWS, MOST_GENES, TILE_PX = 200, 5000, 144
CONFOUNDERS = {"technical_mpp": "scanner resolution", "depth": "sequencing depth", "technical": "technical covariates"}
CONFOUNDERS |= {"composition": "tissue composition", "cells": "cell counts"}


class SiteShare(NamedTuple):
    charts: float  # of patients whose site is their chart's commonest
    overall: float  # of the commonest site of all


class ShownTile(NamedTuple):
    slide_id: str | None
    reason: str | None
    tile: str | None = None  # the pictures, as URIs
    attention: str | None = None


@dataclass(frozen=True, kw_only=True)
class Associations:
    strongest: list[Association]
    tested: int
    significant: int  # before or after adjustment
    unadjusted: int  # of those
    adjusted_for: str | None  # as running text


@dataclass(frozen=True, kw_only=True)
class AtlasView:
    encoder: str
    settings: Settings
    tables: AtlasTables  # but for `genes`
    projected: bool
    patients: int
    built_on: int
    unusual: int
    allowing: str  # how genes were compared, as running text
    site_share: SiteShare | None
    hospitals: Drawn | None
    maps: dict[str, Drawn]  # by what colours them
    genes: list[list[str]]
    trends: list[Drawn]
    curves: list[Drawn]
    pathways: list[PathwayTest]
    pathways_tested: int
    enrichment: list[Enrichment]
    associations: Associations
    concepts: list[ChartConcept]
    tiles: dict[str, list[ShownTile]]  # by chart


def atlas_view(folder: Path, prototypes: Path | None, concepts: Path | None, memo: Memo) -> AtlasView:
    tables = AtlasTables.read(folder, *(name for name in AtlasTables.kinds() if name != "genes"))
    stamp = cast(AtlasStamp, AtlasTables.kinds()["patients"].provenance(folder / "patients.parquet"))
    encoder, projected, patients = stamp["features"], stamp.get("projected", False), tables.patients
    tested = patients[patients["in_atlas"] | projected]
    has_sites = tested["site"].nunique() > 1
    allowed = {"within hospitals": has_sites, "given sequencing depth": stamp.get("given_depth")}
    colours = ["ordering", "curvature", *(name for name in ("subtype", "site") if patients[name].nunique() > 1)]
    layout = patients, pd.DataFrame(tables.charts), tables.edges, tables.paths
    pathways = tables.pathways.sort_values("p_adjusted").drop_duplicates(["pathway", "test"])
    enrichment = tables.enrichment.sort_values(["q_patients", "p"])
    return AtlasView(
        encoder=encoder,
        settings=Settings(**stamp["settings"]),
        tables=tables,
        projected=projected,
        patients=len(patients),
        built_on=int(patients["in_atlas"].sum()),
        unusual=int(patients["unusual"][~patients["in_atlas"]].sum()),
        allowing=" and ".join(words for words, used in allowed.items() if used),
        site_share=_site_share(tested) if has_sites else None,
        hospitals=remembered(memo, hospital_figure, tested, encoder=encoder) if has_sites else None,
        maps={
            colour: remembered(memo, map_figure, *layout, colour=colour, encoder=encoder)
            for colour in colours
            if len(patients)
        },
        genes=_gene_rows(tables.gene_summary),
        trends=trend_figures(tables, memo, encoder=encoder),
        curves=survival_figures(tables, memo, encoder=encoder),
        pathways=_first("pathways", pathways[pathways["q_adjusted"] < ALPHA]),
        pathways_tested=pathways["pathway"].nunique(),
        enrichment=_first("enrichment", enrichment[enrichment["q"] < ALPHA]),
        associations=_associations(tables),
        concepts=CHART_CONCEPTS.rows(concepts) if concepts else [],
        tiles=_tiles(prototypes) if prototypes else {},
    )


def _first(name: str, rows: pd.DataFrame) -> list[Any]:
    kind = AtlasTables.kinds()[name]
    return kind.records(kind.table(rows.head(MOST_ROWS)))


def _site_share(patients: pd.DataFrame) -> SiteShare:
    counts = pd.crosstab(patients["chart"], patients["site"]).to_numpy()
    return SiteShare(counts.max(axis=1).sum() / counts.sum(), counts.sum(axis=0).max() / counts.sum())


def _associations(tables: AtlasTables) -> Associations:
    significant = [
        row
        for row in tables.associations
        if row.family != "site" and any(q is not None and q < ALPHA for q in (row.q, row.q_adjusted))
    ]
    significant.sort(key=lambda row: (math.inf if row.p_adjusted is None else row.p_adjusted, row.p))
    confounders = tables.confounding[0].given.split(", ") if tables.confounding else []
    return Associations(
        strongest=significant[:MOST_ROWS],
        tested=sum(row.p is not None for row in tables.associations),
        significant=len(significant),
        unadjusted=sum(row.p_adjusted is None for row in significant),
        adjusted_for=listed([CONFOUNDERS.get(name, name) for name in confounders]) if confounders else None,
    )


def _gene_rows(summary: pd.DataFrame) -> list[list[str]]:
    """For the page's script: the symbol, the adjusted result, and the plain one."""
    union = summary[summary["test"] == UNION].head(MOST_GENES).set_index("gene")
    tests = summary[summary["test"] != UNION]

    def strongest(table: pd.DataFrame) -> pd.DataFrame:
        best = table.sort_values("p").drop_duplicates("gene").set_index("gene").loc[union.index]
        named = [test if test == name else f"{test} {name}" for test, name in best[["test", "contrast"]].to_numpy()]
        return best.assign(test=named)

    return [
        [
            gene.symbol,
            adjusted.test,
            rho(adjusted.effect),
            p(gene.q_adjusted),
            "yes" if gene.discovered else "no",
            p(gene.q),
            f"{plain.test}: {rho(plain.effect)} [{rho(plain.ci_low)}, {rho(plain.ci_high)}]",
        ]
        for gene, adjusted, plain in zip(
            *(table.itertuples() for table in (union, strongest(as_adjusted(tests)), strongest(tests))), strict=True
        )
    ]


def _tiles(folder: Path) -> dict[str, list[ShownTile]]:
    charts: dict[str, list[ShownTile]] = {}
    for row in PROTOTYPES.rows(folder / "prototypes.parquet"):
        charts.setdefault(row.chart, []).append(ShownTile(row.slide_id, row.reason, *_pictures(row, folder)))
    return charts


def _pictures(row: Prototype, folder: Path) -> list[str]:
    """The tile and its rollout, as far as it has them."""
    if not row.picture:
        return []
    with Image.open(folder / row.picture) as tile:
        pictures = [as_jpeg(tile, longest_px=TILE_PX)]
        if row.rollout:
            heat = np.reshape(row.rollout, (math.isqrt(len(row.rollout)), -1))
            pictures.append(as_jpeg(heat_overlay(tile, heat), longest_px=TILE_PX))
    return [data_uri(picture, "image/jpeg") for picture in pictures]
