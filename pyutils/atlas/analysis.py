"""The whole analysis of one encoder. A part that cannot be done leaves a note with its reason."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import pandas as pd

from pyutils.atlas.associations import association_rows, confounders_named, confounding_rows
from pyutils.atlas.charts import default_charts
from pyutils.atlas.confounders import Confounders, site_adjusted
from pyutils.atlas.contrasts import atlas_contrasts
from pyutils.atlas.discovery import UNION, as_adjusted, gene_tables
from pyutils.atlas.drivers import driver_tables
from pyutils.atlas.layout import chart_rows, edge_rows, patient_table, trend_rows
from pyutils.atlas.model import Atlas, build_atlas
from pyutils.atlas.paths import path_rows
from pyutils.atlas.pathways import enrichment_table, measured_sets, pathway_table
from pyutils.atlas.replication import external_rows, held_out_rows, matched_genes, replication_rows
from pyutils.atlas.settings import FEWEST_CHARTS, Settings, Skipped
from pyutils.atlas.study import AtlasStudy
from pyutils.atlas.survival import survival_tables
from pyutils.atlas.tables import AtlasTables, Note
from pyutils.cohort.genes import variable_genes, with_expression
from pyutils.cohort.traits import columns_of
from pyutils.tables.results import Exclusion

log = logging.getLogger(__name__)


def analyse(
    study: AtlasStudy, settings: Settings, *, starting: Callable[[str], None] | None = None
) -> tuple[Atlas | None, AtlasTables]:
    """`starting` is told the name of each part as it begins."""
    analysis, atlas = _Analysis(study, settings, starting), None
    embeddings = study.embeddings.sort_index()
    cohort = study.tested(settings)
    measured, needed = sorted(set(cohort) & set(with_expression(study.expression))), FEWEST_CHARTS * settings.min_chart
    centre = None
    if settings.site_adjusted and study.sites.nunique() > 1:
        centre, embeddings = embeddings.to_numpy(float).mean(axis=0), site_adjusted(embeddings, study.sites)
    with analysis.part("the atlas"):
        atlas = build_atlas(embeddings.loc[cohort], settings)
    if atlas is None:
        return None, analysis.tables

    placed = analysis.place(atlas, embeddings, atlas.patients)
    reason = "placed in the atlas, but it is built and tested on the included patients who have expression"
    analysis.exclude(embeddings.index.difference(placed.index), "atlas", reason)
    if len(atlas.names) < (asked := settings.charts or default_charts(len(placed))):
        reason = f"{len(atlas.names)} of {asked} remain, because each needs {settings.min_chart} patients"
        analysis.tables.notes.append(Note("charts", "note", reason))
    with analysis.part("gene discovery"):
        if study.expression is None:
            raise Skipped("there is no --expression")
        if len(measured) < needed:
            raise Skipped(f"{len(measured)} patients have expression; it needs {needed}")
        analysis.test_genes(atlas, placed, study.expression)
    analysis.test_traits(placed)
    return replace(atlas, site_centre=centre), analysis.tables


def project(atlas: Atlas, discovered: pd.DataFrame, study: AtlasStudy, settings: Settings) -> AtlasTables:
    """Place a cohort in a saved atlas, and test there what the atlas `discovered`, with nothing learned again."""
    analysis, embeddings = _Analysis(study, settings), study.embeddings.sort_index()
    atlas = replace(atlas, patients=sorted(set(atlas.patients) & set(embeddings.index)))
    if settings.site_adjusted:
        centre = atlas.mean if atlas.site_centre is None else atlas.site_centre
        embeddings = site_adjusted(embeddings, study.sites, centre=centre)
    new = sorted((set(study.included) & set(embeddings.index)) - set(atlas.patients))
    placed = analysis.place(atlas, embeddings, new)
    analysis.exclude(atlas.patients, "atlas", "the atlas was built on them, so they test nothing")
    with analysis.part("replication"):
        patients = sorted(set(new) & set(with_expression(study.expression)))
        if not patients or discovered.empty:
            raise Skipped("no new patient has expression" if len(discovered) else "the saved atlas tested no genes")
        assert study.expression is not None
        expression = variable_genes(study.expression, patients, limit=study.expression.shape[1], scope="atlas")[0]
        genes = pd.Index(discovered["gene"].unique())
        ours, theirs = matched_genes(genes, expression.index)
        analysis.tables.replication += replication_rows(
            atlas,
            as_adjusted(discovered),
            embeddings.loc[patients],
            expression.iloc[theirs].set_axis(genes[ours]),
            Confounders.of(placed.loc[patients]),
            cohort="this cohort",
            seed=settings.seed,
        )
    if new:
        analysis.test_traits(placed)
    return analysis.tables


class _Analysis:
    """The `tables` as they fill. `placed` is `Atlas.place` of the tested patients, with site, subtype and depth."""

    def __init__(self, study: AtlasStudy, settings: Settings, starting: Callable[[str], None] | None = None) -> None:
        self.study, self.settings, self.tables = study, settings, AtlasTables()
        self.starting = starting or partial(log.info, "Working on %s")

    def skip(self, what: str, reason: str) -> None:
        self.tables.notes.append(Note(what, "skipped", reason))

    def exclude(self, patients: Iterable[str], scope: str, reason: str) -> None:
        self.tables.exclusions += [Exclusion("patient", patient, scope, reason) for patient in patients]

    @contextmanager
    def part(self, what: str) -> Iterator[None]:
        self.starting(what)
        try:
            yield
        except Skipped as why:
            self.skip(what, str(why))

    def place(self, atlas: Atlas, embeddings: pd.DataFrame, tested: list[str]) -> pd.DataFrame:
        """Place everyone, and return the rows of the `tested` patients."""
        study, tables = self.study, self.tables
        everyone = atlas.place(embeddings)
        everyone = everyone.assign(site=study.sites, subtype=pd.Series(study.inputs.subtypes, dtype=object))
        placed = everyone.assign(depth=study.depth).loc[tested]
        tables.patients = patient_table(atlas, everyone)
        tables.charts = list(chart_rows(atlas, placed, seed=self.settings.seed))
        tables.edges, tables.paths = edge_rows(atlas), list(path_rows(atlas))
        tables.exclusions += study.inputs.exclusions
        if (pieces := max(chart.piece for chart in tables.charts)) > 1:
            reason = f"it has {pieces} pieces, which no path joins; raise --atlas_neighbours to join them"
            tables.notes.append(Note("the graph", "note", reason))
        if not any(path.charts for path in tables.paths):
            self.skip("the monotonic test", "no path joins the two ends of the ordering")
        return placed

    def test_genes(self, atlas: Atlas, placed: pd.DataFrame, all_genes: pd.DataFrame) -> None:
        inputs, settings, tables = self.study.inputs, self.settings, self.tables
        expression, exclusions = variable_genes(all_genes, atlas.patients, limit=settings.genes, scope="atlas")
        tables.exclusions += exclusions
        if expression.empty:
            raise Skipped("no gene varies among the patients")
        contrasts, confounders = atlas_contrasts(atlas, placed), Confounders.of(placed)
        tables.genes, tables.gene_summary, tables.discovery = gene_tables(expression, contrasts, confounders, settings)
        if confounders.sites is None:
            self.skip("gene tests within sites", "the patients have fewer than two known sites")
        adjusted, union = as_adjusted(tables.genes), tables.genes[tables.genes["test"] == UNION]
        tables.trends = list(trend_rows(atlas, placed, expression, adjusted))
        tables.drivers, tables.driver_ranks = driver_tables(settings.drivers, expression, union, placed)
        with self.part("pathways"):
            if not inputs.pathways:
                raise Skipped("there is no --gene_sets")
            sets, exclusions = measured_sets(inputs.pathways, list(expression.index))
            tables.exclusions += exclusions
            tables.pathways = pathway_table(sets, expression, contrasts, confounders, threads=settings.threads)
            tables.enrichment = enrichment_table(sets, adjusted, as_adjusted(tables.pathways), settings)
        with self.part("held-out replication"):
            tables.replication += held_out_rows(self.study.embeddings.loc[atlas.patients], expression, placed, settings)
        with self.part("the external cohort"):
            if inputs.external is None:
                raise Skipped("there is no --external_expression")
            pc1_q = adjusted["q"][adjusted["test"] == "pc1"].to_numpy()
            tables.replication += external_rows(expression, pc1_q, placed, inputs.external, seed=settings.seed)

    def test_traits(self, placed: pd.DataFrame) -> None:
        inputs, traits, tables = self.study.inputs, self.study.traits, self.tables
        with self.part("associations"):
            confounders = confounders_named(traits, inputs.confounders)
            tables.associations = association_rows(traits, placed, confounders, self.settings)
            tables.confounding = list(confounding_rows(tables.associations, list(confounders)))
            for name in inputs.confounders:
                if name not in confounders:
                    self.skip(f"adjusting for {name}", "this cohort has no such values that differ")
        with self.part("survival"):
            if not inputs.endpoints:
                raise Skipped(
                    "the atlas looks for survival under its usual names and found none; --survival names others"
                )
            covariates = {name: traits["clinical"][columns_of(traits["clinical"], name)] for name in inputs.covariates}
            covariates = {name: table for name, table in covariates.items() if len(table.columns)}
            for endpoint in inputs.endpoints:
                follow_up = inputs.follow_up[inputs.follow_up["endpoint"] == endpoint].set_index("patient_id")
                cases = placed.join(follow_up, how="inner")
                self.exclude(placed.index.difference(cases.index), endpoint, "no follow-up")
                tests, curves, at_risk = survival_tables(endpoint, cases, covariates, self.settings)
                tables.survival += tests
                tables.kaplan_meier += curves
                tables.at_risk += at_risk
