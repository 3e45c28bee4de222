"""Gene sets: their per-patient means put through the atlas's tests, over-representation, and preranked GSEA."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.stats import zscore

from pyutils.atlas.confounders import Confounders
from pyutils.atlas.contrasts import Contrast
from pyutils.atlas.discovery import UNION, table_of_tests
from pyutils.atlas.settings import ALPHA, Settings, Skipped
from pyutils.cohort.targets import gene_columns
from pyutils.stats.multiplicity import benjamini_hochberg
from pyutils.tables.results import Exclusion

MIN_GENES = 5

Sets = Mapping[str, Sequence[int]]


def measured_sets(pathways: Mapping[str, Sequence[str]], genes: Sequence[str]) -> tuple[Sets, list[Exclusion]]:
    """Each set as positions among the tested genes, and the sets that have too few of them or all."""
    columns = gene_columns(list(genes))
    sets = {
        name: sorted({at for gene in members for at in columns.get(gene.upper(), [])})
        for name, members in sorted(pathways.items())
    }
    kept = {name: positions for name, positions in sets.items() if MIN_GENES <= len(positions) < len(genes)}
    reason = f"a set needs {MIN_GENES} of the tested genes, and must not have them all"
    return kept, [Exclusion("pathway", name, "atlas", reason) for name in sets if name not in kept]


def pathway_table(
    sets: Sets, expression: pd.DataFrame, contrasts: Sequence[Contrast], confounders: Confounders, *, threads: int
) -> pd.DataFrame:
    """The tests of each set's mean z-score in `(genes, patients)` expression."""
    if not sets:
        raise Skipped(f"no set of --gene_sets has {MIN_GENES} of the tested genes")
    means = np.array([zscore(expression.iloc[genes].to_numpy(), axis=1).mean(axis=0) for genes in sets.values()])
    contrasts = [contrast for contrast in contrasts if contrast.test != "transition"]
    table = table_of_tests(means, contrasts, confounders, threads=threads, pathway=list(sets))
    table = table[table["test"] != UNION].astype({"pathway": str, "contrast": str})
    return table.assign(genes=table["pathway"].map({name: len(genes) for name, genes in sets.items()}))


def enrichment_table(sets: Sets, genes: pd.DataFrame, pathways: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """From the tests of the `genes`, beside those of the `pathways`."""
    # gseapy changes the letter case of gene names, so it gets numbers in their place.
    coded = {name: [f"G{at}" for at in positions] for name, positions in sets.items()}
    table = pd.concat([*_preranked(coded, genes, settings), *_over_represented(coded, genes)], ignore_index=True)
    counted = table["method"] == "over_representation"
    table.loc[counted, "q"] = benjamini_hochberg(table["p"][counted].to_numpy())
    by_patients = pathways[["pathway", "contrast", "genes", "q"]].rename(columns={"q": "q_patients"})
    return table.merge(by_patients).sort_values(["method", "contrast", "p", "pathway"])


def _preranked(sets: dict[str, list[str]], genes: pd.DataFrame, settings: Settings) -> Iterator[pd.DataFrame]:
    # It takes a second to import, and many runs have no gene sets.
    import gseapy

    for axis in ("pc1", "ordering"):
        effects = genes["effect"][genes["test"] == axis].to_numpy()
        # Equal correlations are put in the order of the genes' names.
        ranking = pd.Series(effects + 1e-12 * np.arange(len(effects)), [f"G{at}" for at in range(len(effects))])
        gsea = gseapy.prerank(
            ranking.sort_values(ascending=False),
            sets,
            min_size=MIN_GENES,
            max_size=len(effects),
            permutation_num=settings.permutations,
            seed=settings.seed,
            threads=settings.threads,
        ).res2d
        score, floor = gsea["NES"].astype(float), 1 / (1 + settings.permutations)
        p, q = (gsea[name].astype(float).clip(floor) for name in ("NOM p-val", "FDR q-val"))
        table = pd.DataFrame({"pathway": gsea["Term"], "hits": np.nan, "statistic": score, "p": p, "q": q})
        yield table.assign(method="gsea", contrast=axis, direction=np.where(score > 0, "up", "down"))


def _over_represented(sets: dict[str, list[str]], genes: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """gseapy leaves out a set with no hit. It is a test all the same, with p = 1."""
    import gseapy

    for contrast, tests in genes[genes["test"].isin(["chart", "hotspot"])].groupby("contrast", observed=True):
        background = np.array([f"G{at}" for at in range(len(tests))])
        for direction, sign in (("up", 1), ("down", -1)):
            if not (query := background[(tests["q"] < ALPHA) & (sign * tests["effect"] > 0)].tolist()):
                continue
            hits = [len(set(query).intersection(members)) for members in sets.values()]
            table = pd.DataFrame({"pathway": list(sets), "hits": hits, "statistic": 0.0, "p": 1.0}, list(sets))
            if any(hits):
                enriched = gseapy.enrich(query, sets, background=background.tolist()).results
                table.loc[enriched["Term"], ["statistic", "p"]] = enriched[["Odds Ratio", "P-value"]].to_numpy(float)
            yield table.assign(method="over_representation", contrast=contrast, direction=direction)
