"""What the report shows of one encoder's atlas."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from pyutils.atlas.discovery import as_adjusted
from pyutils.atlas.model import load_atlas, save_atlas, without_patients
from pyutils.atlas.prototypes import join_prototypes
from pyutils.atlas.report.figures import hospital_figure, map_figure, survival_figure, trend_figure
from pyutils.atlas.report.methods import confounders, describe
from pyutils.atlas.report.sharing import AGGREGATES, share
from pyutils.atlas.settings import ALPHA
from pyutils.atlas.tables import ATLAS_TABLES, PROTOTYPES
from pyutils.display.drawing import data_uri, remembered
from pyutils.display.formats import p, rho
from pyutils.display.overlays import as_jpeg, heat_overlay
from pyutils.display.section import Handed, LeftOut, Named, Renamed, Section
from pyutils.store.memo import Memo
from pyutils.tables.parquet import Row
from pyutils.tables.results import CHART_CONCEPTS

LISTED = ("charts", "paths", "discovery", "drivers", "driver_ranks", "confounding", "survival", "replication", "notes")
# The files have every row; these keep the page small.
MOST_ROWS, MOST_GENES, TILE_PX = 200, 5000, 144


def atlas_section(folder: Path, prototypes: Path | None, concepts: Path | None, memo: Memo) -> Row:
    def read(name: str) -> pd.DataFrame:
        return ATLAS_TABLES.read(folder, name)

    section: Row = {name: ATLAS_TABLES.rows(folder, name) for name in (*LISTED, "edges", "exclusions")}
    patients, about = read("patients"), ATLAS_TABLES.provenance(folder)
    colours = ["ordering", "curvature", *(name for name in ("subtype", "site") if patients[name].nunique() > 1)]
    layout = patients, read("charts"), read("edges"), read("paths")
    pathways, associations, enrichment = read("pathways"), read("associations"), read("enrichment")
    strongest = pathways.sort_values("p_adjusted").drop_duplicates(["pathway", "test"])
    found = associations[(associations["family"] != "site") & (associations[["q", "q_adjusted"]] < ALPHA).any(axis=1)]
    name, tested = about["features"], patients[patients["in_atlas"] | about.get("projected", False)]
    allowed = {"within hospitals": tested["site"].nunique() > 1, "given sequencing depth": about.get("given_depth")}
    return section | {
        "encoder": name,
        "settings": about["settings"],
        "projected": about.get("projected", False),
        "patients": len(patients),
        "built_on": int(patients["in_atlas"].sum()),
        "unusual": int(patients["unusual"][~patients["in_atlas"]].sum()),
        "given": " and ".join(words for words, used in allowed.items() if used),
        "site_share": _site_share(tested),
        "hospitals": remembered(memo, hospital_figure, tested, encoder=name) if tested["site"].nunique() > 1 else None,
        "maps": {
            colour: remembered(memo, map_figure, *layout, colour=colour, encoder=name)
            for colour in colours
            if len(patients)
        },
        "genes": _gene_rows(read("gene_summary")),
        "trends": [
            remembered(memo, trend_figure, path, own, encoder=name)
            for path, own in read("trends").groupby("path", sort=False)
        ],
        "curves": [
            remembered(memo, survival_figure, end, own, encoder=name)
            for end, own in read("kaplan_meier").groupby("endpoint", sort=False)
        ],
        "pathways": _first(strongest[strongest["q_adjusted"] < ALPHA]),
        "pathways_tested": pathways["pathway"].nunique(),
        "enrichment": _first(enrichment[enrichment["q"] < ALPHA].sort_values(["q_patients", "p"])),
        "associations": _first(found.sort_values(["p_adjusted", "p"])),
        "associations_found": len(found),
        "associations_unadjusted": int(found["p_adjusted"].isna().sum()),
        "adjusted_for": [confounders(row["given"]) for row in section["confounding"][:1]],
        "associations_tested": int(associations["p"].count()),
        "concepts": CHART_CONCEPTS.read(concepts).to_pylist() if concepts else [],
        "tiles": _tiles(prototypes) if prototypes else {},
    }


def _first(table: pd.DataFrame) -> list[Row]:
    table = table.head(MOST_ROWS).astype(object)
    return list(table.where(table.notna(), None).to_dict("records"))


def _site_share(patients: pd.DataFrame) -> Row | None:
    """The share of patients whose site is their chart's commonest, and that of the commonest site of all."""
    counts = pd.crosstab(patients["chart"], patients["site"]).to_numpy()
    if counts.shape[1] < 2:
        return None
    return {"charts": counts.max(axis=1).sum() / counts.sum(), "overall": counts.sum(axis=0).max() / counts.sum()}


def _gene_rows(summary: pd.DataFrame) -> list[list[str]]:
    """For the page's script: the symbol, the adjusted result, and the plain one."""
    union = summary[summary["test"] == "union"].head(MOST_GENES).set_index("gene")
    tests = summary[summary["test"] != "union"]

    def strongest(table: pd.DataFrame) -> pd.DataFrame:
        best = table.sort_values("p").drop_duplicates("gene").set_index("gene").loc[union.index]
        named = [test if test == own else f"{test} {own}" for test, own in best[["test", "contrast"]].to_numpy()]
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


def _tiles(folder: Path) -> dict[str, list[Row]]:
    charts: dict[str, list[Row]] = {}
    for row in PROTOTYPES.read(folder / "prototypes.parquet").to_pylist():
        shown = row | {"tile": None, "attention": None}
        if row["picture"]:
            with Image.open(folder / row["picture"]) as tile:
                shown["tile"] = data_uri(as_jpeg(tile, longest_px=TILE_PX), "image/jpeg")
                if row["rollout"]:
                    heat = np.reshape(row["rollout"], (math.isqrt(len(row["rollout"])), -1))
                    shown["attention"] = data_uri(as_jpeg(heat_overlay(tile, heat), longest_px=TILE_PX), "image/jpeg")
        charts.setdefault(row["chart"], []).append(shown)
    return charts


def _read(handed: Handed) -> list[Row]:
    prototypes, concepts = handed.files["prototypes"], handed.files["concepts"]
    return [
        atlas_section(folder, prototypes.get(encoder), concepts.get(encoder), handed.memo)
        for encoder, folder in sorted(handed.files["tables"].items())
    ]


def _left_out(atlases: list[Row]) -> Iterator[LeftOut]:
    for atlas in atlases:
        for row in atlas["exclusions"]:
            yield LeftOut(row["kind"], row["id"], f"{row['scope']} ({atlas['encoder']})", row["reason"])


def _join(handed: Handed) -> Iterator[Named]:
    for encoder in handed.files["tables"]:
        if parts := [file.path for file in handed.named if (file.name, file.owner) == ("prototype_parts", encoder)]:
            join_prototypes(parts, folder := handed.out / "atlas" / encoder / "prototypes")
            yield Named("atlas", "prototypes", encoder, folder)


def _save(handed: Handed, renamed: Renamed, models: Path) -> None:
    for encoder, folder in handed.files["tables"].items():
        if (folder / "atlas.parquet").exists():
            _save_atlas(folder, renamed, models / "atlas" / encoder)


def _save_atlas(folder: Path, renamed: Renamed, out: Path) -> None:
    atlas, about = load_atlas(folder / "atlas.parquet")
    flat = ATLAS_TABLES.read(folder, "charts")["gaussian_95"].to_numpy()
    save_atlas(
        without_patients(atlas, patients=renamed(atlas.patients), flat_curvature=flat), out / "atlas.parquet", about
    )
    ATLAS_TABLES.kinds["gene_summary"].write(out / "gene_summary.parquet", ATLAS_TABLES.read(folder, "gene_summary"))


SECTION = Section(
    name="atlas",
    title="Atlas",
    package=__package__,
    read=_read,
    describe=describe,
    share=share,
    aggregates=AGGREGATES,
    left_out=_left_out,
    join=_join,
    save=_save,
)
