"""Gene sets, separated by tabs: a name, a description and then the genes. GMT has a row for each, and GMX a column."""

import re
from collections.abc import Collection
from itertools import zip_longest
from pathlib import Path

from pyutils.readers.delimited import read_lines, split_rows
from pyutils.readers.packed import unpacked_name
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError, abridged, examples

# Enrichr writes a weight after each gene.
WEIGHT = re.compile(r",\s*-?\d+(\.\d*)?([eE][-+]?\d+)?$")


def read_gmt(
    path: Path, *, genes: Collection[str] = (), warnings: list[str] | None = None, encoding: str = UTF8
) -> dict[str, list[str]]:
    """If most descriptions are among the measured `genes`, the file has none, and they are genes of their sets."""
    listed, problems, notes = _listed(path, encoding), [], []
    measured = {gene.upper() for gene in genes}
    undescribed = [cells[1] for _, cells in listed if cells[1] != cells[0] and cells[1].upper() in measured]
    if (first := 1 if 2 * len(undescribed) > len(listed) else 2) == 1:
        notes.append(f"it has no descriptions, so {examples(undescribed)} are taken to be genes of their sets")
    sets: dict[str, list[str]] = {}
    for place, cells in listed:
        name, members = cells[0], [WEIGHT.sub("", gene) for gene in cells[first:] if gene]
        # Separators other than tabs leave a whole set in its name.
        if not name or (not any(cells[1:]) and re.search("[ ,;]", name)):
            problems.append(
                f"{path.name}, {place}: expected a name, a description and at least one gene, "
                "separated by tabs. Save the file as tab-separated GMT."
            )
        elif name in sets:
            problems.append(f"{path.name}, {place}: '{name}' is given twice. Rename or remove one.")
        sets[name] = list(dict.fromkeys(members))
    if empty := [name for name, members in sets.items() if not members]:
        notes.append(f"these sets have no gene, and are left out: {examples(empty)}")
    if len(empty) == len(sets) and not problems:
        problems.append(f"{path.name}: there is no gene set. Give one a line: name, description, genes.")
    if problems:
        raise InputError(*abridged(problems, path.name))
    if warnings is not None:
        warnings += [f"{path.name}: {note}." for note in notes]
    return {name: members for name, members in sets.items() if members}


def _listed(path: Path, encoding: str) -> list[tuple[str, list[str]]]:
    """Each set's place in the file, and at least two cells."""
    lines = read_lines(path, encoding=encoding)
    rows = [row for row in split_rows(path.name, lines, "\t") if not row.cells[0].startswith("#")]
    descriptions = {cell.casefold() for row in rows[1:2] for cell in row.cells if cell}
    if unpacked_name(path.name).lower().endswith(".gmx") or descriptions == {"na"}:
        if rows and len(rows[0].cells) == 1 and re.search("[,;]", rows[0].cells[0]):
            raise InputError(f"{path.name}, line {rows[0].line}: it has no tabs. Save the file as tab-separated GMX.")
        # An empty row of descriptions is not among the rows.
        blank: list[list[str]] = [[]] * (len(rows) > 1 and rows[1].line > rows[0].line + 1)
        cells = [row.cells for row in rows[:1]] + blank + [row.cells for row in rows[1:]]
        columns = enumerate(zip_longest(*cells, fillvalue=""), 1)
        return [(f"column {at}", [*column, ""]) for at, column in columns if any(column)]
    return [(f"line {row.line}", [*row.cells, ""]) for row in rows]
