"""The whole analysis of one encoder. A part that cannot be done leaves a note with its reason."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd

from pyutils.atlas.associations import association_tables, confounders_named
from pyutils.atlas.charts import default_charts
from pyutils.atlas.confounders import Confounders, site_adjusted
from pyutils.atlas.contrasts import atlas_contrasts
from pyutils.atlas.discovery import UNION, as_adjusted, gene_tables
from pyutils.atlas.drivers import driver_tables
from pyutils.atlas.external import concordance_rows, matched_genes
from pyutils.atlas.layout import chart_rows, edge_rows, path_rows, patient_table, trend_rows
from pyutils.atlas.model import Atlas, build_atlas
from pyutils.atlas.pathways import measured_sets, pathway_tables
from pyutils.atlas.replication import held_out_rows, replication_rows
from pyutils.atlas.settings import FEWEST_CHARTS, Settings, Skipped
from pyutils.atlas.study import AtlasStudy
from pyutils.atlas.survival import survival_rows
from pyutils.cohort.genes import symbols, variable_genes, with_expression
from pyutils.cohort.samples import Exclusion
from pyutils.cohort.traits import columns_of

log = logging.getLogger(__name__)


class Findings:
    """Tables by name, as frames or as lists of rows."""

    def __init__(self, starting: Callable[[str], None] | None = None) -> None:
        self._starting = starting or partial(log.info, "Working on %s")
        self.tables: dict[str, Any] = defaultdict(list)

    def note(self, what: str, reason: str, *, status: str = "note") -> None:
        self.tables["notes"].append({"what": what, "status": status, "reason": reason})

    def exclude(self, exclusions: list[Exclusion]) -> None:
        self.tables["exclusions"] += map(asdict, exclusions)

    @contextmanager
    def part(self, what: str) -> Iterator[None]:
        self._starting(what)
        try:
            yield
        except Skipped as why:
            self.note(what, str(why), status="skipped")


def analyse(
    study: AtlasStudy, settings: Settings, *, starting: Callable[[str], None] | None = None
) -> tuple[Atlas | None, dict[str, Any]]:
    """The atlas is built on the patients who have expression, so that its charts are large enough for the tests.

    `starting` is told the name of each part as it begins.
    """
    found, atlas = Findings(starting), None
    cohort = sorted(set(study.included) & set(study.embeddings.index))
    measured = sorted(set(cohort) & set(with_expression(study.expression)))
    enough = len(measured) >= FEWEST_CHARTS * settings.min_chart
    shown = study
    if settings.site_adjusted and study.sites.nunique() > 1:
        shown = replace(study, embeddings=site_adjusted(study.embeddings.sort_index(), study.sites))
    with found.part("the atlas"):
        atlas = build_atlas(shown.embeddings.loc[measured if enough else cohort], settings)
    if atlas is None:
        return None, found.tables
    if shown is not study:
        atlas = replace(atlas, site_centre=study.embeddings.sort_index().to_numpy(float).mean(axis=0))

    placed = _describe(found, atlas, shown, settings, atlas.patients)
    reason = "placed in the atlas, but it is built and tested on the included patients who have expression"
    found.exclude([Exclusion("patient", p, "atlas", reason) for p in study.embeddings.index.difference(placed.index)])
    if len(atlas.names) < (asked := settings.charts or default_charts(len(placed))):
        found.note("charts", f"{len(atlas.names)} of {asked} remain, because each needs {settings.min_chart} patients")
    with found.part("gene discovery"):
        if study.expression is None:
            raise Skipped("there is no --expression")
        if not enough:
            raise Skipped(f"{len(measured)} patients have expression; it needs {FEWEST_CHARTS * settings.min_chart}")
        _discover(found, atlas, placed, study, settings)
    _associate(found, placed, study, settings)
    return atlas, found.tables


def project(atlas: Atlas, discovered: pd.DataFrame, study: AtlasStudy, settings: Settings) -> dict[str, Any]:
    """Place a cohort in a saved atlas, and test there what the atlas `discovered`, with nothing learned again."""
    found = Findings()
    atlas = replace(atlas, patients=sorted(set(atlas.patients) & set(study.embeddings.index)))
    if settings.site_adjusted:
        centre = atlas.mean if atlas.site_centre is None else atlas.site_centre
        study = replace(study, embeddings=site_adjusted(study.embeddings.sort_index(), study.sites, centre=centre))
    new = sorted((set(study.included) & set(study.embeddings.index)) - set(atlas.patients))
    placed = _describe(found, atlas, study, settings, new)
    seen = study.embeddings.index.intersection(atlas.patients)
    found.exclude([Exclusion("patient", p, "atlas", "the atlas was built on them, so they test nothing") for p in seen])
    with found.part("replication"):
        patients = sorted(set(new) & set(with_expression(study.expression)))
        if not patients or discovered.empty:
            raise Skipped("no new patient has expression" if len(discovered) else "the saved atlas tested no genes")
        assert study.expression is not None
        expression = variable_genes(study.expression, patients, limit=study.expression.shape[1], scope="atlas")[0]
        genes = pd.Index(discovered["gene"].unique())
        ours, theirs = matched_genes(genes, expression.index)
        expression = expression.iloc[theirs].set_axis(genes[ours])
        embeddings, given = study.embeddings.loc[patients], Confounders.of(placed.loc[patients])
        rows = replication_rows(atlas, as_adjusted(discovered), embeddings, expression, settings, given)
        found.tables["replication"] += [{"cohort": "this cohort"} | row for row in rows]
    if new:
        _associate(found, placed, study, settings)
    return found.tables


def _describe(found: Findings, atlas: Atlas, study: AtlasStudy, settings: Settings, tested: list[str]) -> pd.DataFrame:
    """Place everyone, and return the rows of the `tested` patients."""
    everyone = atlas.place(study.embeddings.sort_index())
    everyone = everyone.assign(site=study.sites, subtype=pd.Series(study.inputs.subtypes, dtype=object))
    everyone["depth"] = study.depth
    charts = chart_rows(atlas, everyone.loc[tested], seed=settings.seed)
    found.tables |= {"patients": patient_table(atlas, everyone), "charts": charts}
    found.tables |= {"edges": edge_rows(atlas), "paths": path_rows(atlas)}
    found.exclude(study.inputs.exclusions)
    if (pieces := max(row["piece"] for row in charts)) > 1:
        found.note("the graph", f"it has {pieces} pieces, which no path joins; raise --atlas_neighbours to join them")
    if not any(row["charts"] for row in found.tables["paths"]):
        found.note("the monotonic test", "no path joins the two ends of the ordering", status="skipped")
    return everyone.loc[tested]


def _discover(found: Findings, atlas: Atlas, placed: pd.DataFrame, study: AtlasStudy, settings: Settings) -> None:
    assert study.expression is not None
    expression, exclusions = variable_genes(study.expression, atlas.patients, limit=settings.genes, scope="atlas")
    found.exclude(exclusions)
    if expression.empty:
        raise Skipped("no gene varies among the patients")
    contrasts, depth = atlas_contrasts(atlas, placed), Confounders.of(placed).depth
    found.tables |= gene_tables(expression, symbols(expression.index), contrasts, placed["site"], settings, depth)
    genes = found.tables["genes"]
    if placed["site"].nunique() < 2:
        found.note("gene tests within sites", "the patients have fewer than two known sites", status="skipped")
    found.tables["trends"] = trend_rows(atlas, placed, expression, as_adjusted(genes))
    found.tables |= driver_tables(settings.drivers, expression, genes[genes["test"] == UNION], placed)
    with found.part("pathways"):
        if not study.inputs.pathways:
            raise Skipped("there is no --gene_sets")
        sets, exclusions = measured_sets(study.inputs.pathways, list(expression.index))
        found.exclude(exclusions)
        found.tables |= pathway_tables(sets, expression, genes, contrasts, placed["site"], settings, depth)
    with found.part("held-out replication"):
        found.tables["replication"] += held_out_rows(study.embeddings.loc[atlas.patients], expression, settings, placed)
    with found.part("the external cohort"):
        if study.inputs.external is None:
            raise Skipped("there is no --external_expression")
        pc1_q = genes["q_adjusted"][genes["test"] == "pc1"].to_numpy()
        found.tables["replication"] += concordance_rows(
            expression, pc1_q, placed, study.inputs.external, seed=settings.seed
        )


def _associate(found: Findings, placed: pd.DataFrame, study: AtlasStudy, settings: Settings) -> None:
    inputs, traits = study.inputs, study.traits
    with found.part("associations"):
        confounders = confounders_named(traits, inputs.confounders)
        found.tables |= association_tables(traits, placed, confounders, settings)
        for name in inputs.confounders:
            if name not in confounders:
                found.note(f"adjusting for {name}", "this cohort has no such values that differ", status="skipped")
    with found.part("survival"):
        if not inputs.endpoints:
            raise Skipped("the atlas looks for survival under its usual names and found none; --survival names others")
        covariates = {name: traits["clinical"][columns_of(traits["clinical"], name)] for name in inputs.covariates}
        covariates = {name: table for name, table in covariates.items() if len(table.columns)}
        for endpoint in inputs.endpoints:
            follow_up = inputs.follow_up[inputs.follow_up["endpoint"] == endpoint].set_index("patient_id")
            cases = placed.join(follow_up, how="inner")
            lacking = placed.index.difference(cases.index)
            found.exclude([Exclusion("patient", patient, endpoint, "no follow-up") for patient in lacking])
            for name, rows in zip(
                ("survival", "kaplan_meier"), survival_rows(cases, covariates, settings), strict=True
            ):
                found.tables[name] += [{"endpoint": endpoint} | row for row in rows]
