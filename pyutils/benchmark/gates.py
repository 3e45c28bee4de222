"""Each gate's test over all encoders and targets."""

from dataclasses import dataclass

from pyutils.benchmark.selection import ALPHA, add_holm, best_first, primary_cells, selected_p
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import Findings
from pyutils.tables.families import KNOWLEDGE, TECHNIQUE, TISSUE
from pyutils.tables.parquet import Row


@dataclass(frozen=True)
class Gate:
    """The encoders' cells, best first, and the p of the best after Holm's correction over the targets."""

    cells: list[Row]
    p: float | None
    q: float | None = None

    @property
    def passed(self) -> bool:
        return self.p is not None and self.p <= ALPHA

    @property
    def said(self) -> str:
        return f"p {'≤' if self.cells[0].get('p_at_floor') else '='} {self.p:.2g}"

    def of(self, encoder: str) -> Row:
        return next((cell for cell in self.cells if cell["features"] == encoder), self.cells[0])


@dataclass(frozen=True)
class Gates:
    """One target's, by the names that the columns of `verdicts` have."""

    plain: Gate
    technical: Gate
    known: Gate
    composition: Gate
    corrected: Gate  # the ceiling


def gates_by_target(of: dict[str, Findings], study: Study) -> dict[str, Gates]:
    """`of` has each target's findings."""
    names = list(study.targets)
    tests = [_permuted({name: primary_cells(of[name], name) for name in names}, study)]
    for gate in (TECHNIQUE, KNOWLEDGE, TISSUE):
        tests.append(_permuted({name: _adjusted_cells(of[name], name, gate) for name in names}, study.further))
    tests.append(_corrected({name: _ceiling(of[name]["ceilings"], tests[-1][name]) for name in names}))
    return {name: Gates(*(test[name] for test in tests)) for name in names}


def _adjusted_cells(found: Findings, target: str, gate: int) -> list[Row]:
    nulls = {row["features"]: row["rho"] for row in found["adjusted_nulls"] if row["gate"] == gate}
    cells = [row | {"null": nulls.get(row["features"])} for row in found["adjusted"] if row["gate"] == gate]
    scored = {cell["features"] for cell in primary_cells(found, target) if cell["null"] is not None}
    return best_first([cell for cell in cells if cell["features"] in scored])


def _permuted(cells: dict[str, list[Row]], study: Study) -> dict[str, Gate]:
    rows: dict[str, Row] = {}
    for target, own in cells.items():
        tested = [cell for cell in own if cell["null"] is not None]
        rows[target] = {"p": selected_p(tested, study.permutations) if tested else None, "cells": tested or own}
    return _corrected(rows)


def _ceiling(rows: list[Row], composition: Gate) -> Row:
    """Of the encoder that adds most to tissues and cells. It was chosen among them all, and pays for that."""
    chosen = [row for row in rows if composition.p is not None and row["features"] == composition.cells[0]["features"]]
    return {"p": min(1.0, len(rows) * chosen[0]["p"]) if chosen else None, "cells": chosen}


def _corrected(rows: dict[str, Row]) -> dict[str, Gate]:
    add_holm(list(rows.values()))
    return {target: Gate(row["cells"], row["p_holm"], row["q"]) for target, row in rows.items()}
