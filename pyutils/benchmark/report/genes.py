"""What the report shows of the genes that were predicted one by one."""

import pandas as pd

from pyutils.benchmark.report.overview import genes_figure, pathways_figure
from pyutils.benchmark.tables import GENE_TESTS, Findings
from pyutils.display.formats import p, rho, sortable
from pyutils.display.references import listed
from pyutils.tables.parquet import Row
from pyutils.verdict.wording import control_names

FDR, FEWEST_DRAWN = 0.05, 20


def gene_sections(found: Findings) -> list[Row]:
    """One for each encoder, whether its genes were scored here or predicted by saved models."""
    genes = pd.DataFrame(found["genes"] or found["applied_genes"])
    return [_section(name, own, found) for name, own in genes.groupby("features")] if len(genes) else []


def _words(given: str | None) -> str:
    return f"after allowing for {listed(control_names(given.split(', ')))}" if given else "with no control"


def _section(encoder: str, genes: pd.DataFrame, found: Findings) -> Row:
    left_out = genes.dropna(subset="reason").groupby("reason")["gene"].agg(list).to_dict()
    genes = genes.dropna(subset="rho")
    asked = {row["test"]: row for row in found["gene_tests"] if row["features"] == encoder}
    asked = asked or {"plain": {"n": genes["n"].max() if len(genes) else 0, "given": None, "reason": None}}
    tests = [
        asked[test]
        | {
            "test": test,
            "suffix": suffix,
            "words": _words(asked[test]["given"]),
        }
        | {"predictable": int((genes[f"q{suffix}"].astype(float) <= FDR).sum())}
        for test, suffix in GENE_TESTS.items()
        if test in asked
    ]
    run = [test for test in tests if not test["reason"] and len(genes)]
    section = {"encoder": encoder, "tested": len(genes), "tests": tests, "run": run, "left_out": left_out}
    if not run:
        return section | {"lead": None, "rows": [], "unseen": False, "figures": [], "pathways": []}
    # What holds within hospitals leads, if that could be tested.
    lead = next((test for test in run if test["test"] == "technical"), run[0])
    genes, unseen = genes.sort_values(f"rho{lead['suffix']}", ascending=False), "unseen_sites" in asked
    columns = [list(genes["symbol"])]
    for test in run:
        columns += [list(map(rho, genes[f"rho{test['suffix']}"])), list(map(p, genes[f"q{test['suffix']}"]))]
    columns += [list(map(rho, genes["rho_unseen_sites"]))] if unseen else []
    pathways = [row for row in found["gene_pathways"] if (row["features"], row["test"]) == (encoder, lead["test"])]
    pathways.sort(key=lambda row: (row["p"], -row["median_rho"]))
    scores = {str(test["words"]).capitalize(): genes[f"rho{test['suffix']}"].astype(float) for test in run}
    figures = [genes_figure(scores, encoder=encoder)] if len(genes) >= FEWEST_DRAWN else []
    if pathways and lead["predictable"]:
        overall = genes[f"rho{lead['suffix']}"].median()
        figures.append(pathways_figure(pd.DataFrame(pathways), encoder=encoder, overall=overall))
    rows = [sortable(row) for row in zip(*columns, strict=True)]
    return section | {"lead": lead, "rows": rows, "unseen": unseen, "figures": figures, "pathways": pathways}
