"""What the report shows of the genes that were predicted one by one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pyutils.benchmark.tables import GENE_TESTS, BenchmarkTables, GenePathway, GeneTest
from pyutils.display.drawing import BLUE, GREY, PALETTE, Drawn, drawing, drawn, wrapped
from pyutils.display.formats import p, rho, sortable
from pyutils.display.references import listed
from pyutils.verdict.wording import control_names

FDR, FEWEST_DRAWN, MOST_PATHWAYS = 0.05, 20, 12


@dataclass(frozen=True)
class Tally:
    """How many genes passed one test."""

    test: GeneTest
    predictable: int

    @property
    def suffix(self) -> str:
        return GENE_TESTS[self.test.test]

    @property
    def words(self) -> str:
        families = self.test.given
        return f"after allowing for {listed(control_names(families.split(', ')))}" if families else "with no control"


@dataclass(frozen=True)
class Genes:
    """Of one encoder."""

    encoder: str
    tested: int
    tallies: Sequence[Tally]
    left_out: Mapping[str, Sequence[str]]  # by the reason
    unseen: bool  # whether they were scored on unseen hospitals too
    rows: Sequence[list[object]] = ()  # of the page's table
    pathways: Sequence[GenePathway] = ()
    figures: Sequence[Drawn] = ()

    @property
    def run(self) -> list[Tally]:
        return [tally for tally in self.tallies if self.tested and not tally.test.reason]

    @property
    def lead(self) -> Tally | None:
        """What holds within hospitals, if that could be tested."""
        return min(self.run, key=lambda tally: tally.test.test != "technical", default=None)


def genes_of(tables: BenchmarkTables) -> list[Genes]:
    """Whether they were scored here or predicted by saved models."""
    genes = tables.genes if len(tables.genes) else tables.applied_genes
    return [_genes(encoder, rows, tables) for encoder, rows in genes.groupby("features")] if len(genes) else []


def _genes(encoder: str, genes: pd.DataFrame, tables: BenchmarkTables) -> Genes:
    left_out = genes.dropna(subset="reason").groupby("reason")["gene"].agg(list).to_dict()
    genes = genes.dropna(subset="rho")
    tests = {row.test: row for row in tables.gene_tests if row.features == encoder}
    tests = tests or {"plain": GeneTest(encoder, "plain", None, max(genes["n"], default=0))}
    tallies = [
        Tally(tests[name], int((genes[f"q{suffix}"] <= FDR).sum())) for name, suffix in GENE_TESTS.items() if name in tests
    ]
    view = Genes(encoder, len(genes), tallies, left_out, "unseen_sites" in tests)
    if not (lead := view.lead):
        return view
    genes = genes.sort_values(f"rho{lead.suffix}", ascending=False)
    columns = [list(genes["symbol"])]
    for tally in view.run:
        columns += [list(map(rho, genes[f"rho{tally.suffix}"])), list(map(p, genes[f"q{tally.suffix}"]))]
    columns += [list(map(rho, genes["rho_unseen_sites"]))] if view.unseen else []
    pathways = [row for row in tables.gene_pathways if (row.features, row.test) == (encoder, lead.test.test)]
    pathways.sort(key=lambda row: (row.p, -row.median_rho))
    scores = {tally.words.capitalize(): genes[f"rho{tally.suffix}"] for tally in view.run}
    figures = [_genes_figure(scores, encoder=encoder)] if len(genes) >= FEWEST_DRAWN else []
    if pathways and lead.predictable:
        overall = genes[f"rho{lead.suffix}"].median()
        figures.append(_pathways_figure(pd.DataFrame(pathways), encoder=encoder, overall=overall))
    return replace(view, rows=[sortable(row) for row in zip(*columns, strict=True)], pathways=pathways, figures=figures)


def _genes_figure(scores: dict[str, pd.Series], *, encoder: str) -> Drawn:
    """The genes' ρ in each test."""
    edges = np.linspace(-1, 1, 81).round(3)
    counts = pd.DataFrame({test: np.histogram(values, edges)[0] for test, values in scores.items()})
    with drawing(5.4, 3.6) as figure:
        axes = figure.subplots()
        for test, ink, line in zip(counts, PALETTE, ("-", "--", ":", "-."), strict=False):
            axes.stairs(counts[test], edges, color=ink, ls=line, lw=1.5, label=wrapped(test, 70))
        used = edges[:-1][counts.any(axis=1)]
        axes.axvline(0, color="black", lw=0.6)
        axes.set(
            xlabel="ρ, predicted against measured",
            ylabel="Genes",
            title=wrapped(encoder),
            xlim=(used.min() - 0.05, used.max() + 0.1),
        )
        figure.legend(loc="outside lower left")
        return drawn(figure, counts.assign(rho_from=edges[:-1], rho_to=edges[1:]), "genes", encoder)


def _pathways_figure(pathways: pd.DataFrame, *, encoder: str, overall: float) -> Drawn:
    """The median ρ of the genes of the first pathways, beside that of all genes, `overall`."""
    shown = pathways.head(MOST_PATHWAYS)
    names = [wrapped(name, 34) for name in shown["pathway"]]
    with drawing(5.4, 1 + 0.27 * len(shown)) as figure:
        axes = figure.subplots()
        axes.barh(range(len(shown)), shown["median_rho"], color=np.where(shown["q"] <= FDR, BLUE, GREY))
        axes.axvline(overall, color="black", ls="--", lw=1)
        axes.set_yticks(range(len(shown)), names, size=7)
        axes.set(xlabel="Median ρ of its genes", ylim=(len(shown) - 0.4, -0.6))
        return drawn(figure, shown, "gene-pathways", encoder)
