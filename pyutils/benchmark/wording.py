"""The pieces of a verdict's explanation."""

from collections.abc import Collection, Iterable, Sequence

from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import Findings
from pyutils.display.formats import p, rho
from pyutils.display.references import listed
from pyutils.tables.families import FAMILIES
from pyutils.tables.parquet import Row

WORDS = {
    "beyond_controls": "Beyond the controls",
    "imprecise_controls": "Ahead of controls that may be imprecise",
    "not_beyond_composition": "Not beyond tissues and cells",
    "not_beyond_known": "Not beyond what is known",
    "untestable": "Cannot be told from the hospital",
    "controls_missing": "Predicted; tissues not checked",
    "confounded": "Follows the hospital or technique",
    "inconclusive": "No clear answer",
    "no_signal": "Not shown to be predictable",
}
MEASURES = {"c_index": "a C-index of", "auc": "an AUC of", "rho": "ρ ="}
MOST_PRINTED = 20


def interval(cell: Row, value: str = "rho", limits: str = "ci") -> str:
    return f"{rho(cell[value])} [{rho(cell[f'{limits}_low'])}, {rho(cell[f'{limits}_high'])}]"


def scored(cell: Row) -> str:
    own = f"AUC = {interval(cell, 'auc', 'auc')}, " if cell.get("auc_low") is not None else ""
    own = f"C-index = {interval(cell, 'c_index', 'c')}, " if cell.get("c_index") is not None else own
    return f"{cell['features']}: {own}ρ = {interval(cell)}"


def clinically(row: Row) -> str:
    """What a row of `survival` says."""
    if row.get("reason"):
        return f"It was not compared with clinical data: {row['reason']}."
    adds = "add" if row["p_holm"] <= 0.05 else "were not shown to add"
    return (
        f"A Cox model of {listed(row['covariates'])} has a C-index of {rho(row['c_clinical'])}, and with the slides "
        f"{rho(row['c_both'])}. They {adds} to it{' within sites' * row['within_sites']} "
        f"(p {p(row['p_holm'], row['p_at_floor'], '= ')})."
    )


def measure_of(cell: Row) -> str:
    """The column with the one number that its readers expect."""
    return next(name for name in MEASURES if cell.get(name) is not None)


def measure(cell: Row) -> str:
    return f"{MEASURES[measure_of(cell)]} {rho(cell[measure_of(cell)])}"


def about_known(rows: list[Row], restated: Sequence[str]) -> str:
    """From one encoder's rows of `known`."""
    by_model, sentences = {row["model"]: measure(row) for row in rows}, []
    if rows:
        sentences.append(
            f"What is known ({listed(rows[0]['known'])}) gives {by_model['known']}, the slides {by_model['slides']}, "
            f"and both {by_model['both']}."
        )
    if restated:
        sentences.append(f"Not counted as known, because it only restates the target: {listed(list(restated))}.")
    return " ".join(sentences)


def given(cell: Row) -> str:
    """The controls of an adjusted test."""
    return listed([FAMILIES[family].words for family in cell["given"].split(", ")])


def alone(contrast: Row, study: Study) -> str:
    """A control's own score, and the embedding's lead over it."""
    family = contrast["against"]
    source = f" from {study.sources.get(family, 'the user')}" if FAMILIES[family].in_covariates else ""
    lead = interval(contrast, "difference")
    return (
        f"{FAMILIES[family].words}{source} alone: ρ = {rho(contrast['rho_against'])}; the embedding's lead is {lead}."
    )


def unchecked(families: Iterable[str], usable: Collection[str]) -> str:
    missing = [FAMILIES[family].words for family in families if family not in usable and FAMILIES[family].when_missing]
    return f"There was no control for {' or '.join(missing)}." if missing else ""


def verdict_lines(found: Findings) -> list[str]:
    """For the terminal: the best targets, each with its verdict and its score."""
    cells = {
        (row["target"], row["features"]): row
        for row in found["scores"]
        if (row["role"], row["split"]) == ("primary", "patient")
    }
    judged = [(row, cells[row["target"], row["features"]]) for row in found["verdicts"]]
    judged.sort(key=lambda pair: 2 if pair[1]["rho"] is None else -pair[1]["rho"])
    lines = [
        f"  {row['target']}: {WORDS[row['verdict']]}" + (f" ({scored(cell)})" if cell["rho"] is not None else "")
        for row, cell in judged[:MOST_PRINTED]
    ]
    rest = [f"  and {len(judged) - MOST_PRINTED} more, in benchmark/verdicts.tsv"] * (len(judged) > MOST_PRINTED)
    return ["Verdicts:", *lines, *rest] if lines else []
