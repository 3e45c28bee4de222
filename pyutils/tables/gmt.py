"""Gene sets in the GMT layout: name, description, then genes, separated by tabs."""

from pathlib import Path

from pyutils.tables.delimited import read_lines, split_rows
from pyutils.task.errors import InputError, abridged


def read_gmt(path: Path) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    problems = []
    for row in split_rows(path.name, read_lines(path), "\t"):
        name, genes = row.cells[0], [gene for gene in row.cells[2:] if gene]
        if name.startswith("#"):
            continue
        if not name or not genes:
            problems.append(
                f"{path.name}, line {row.line}: expected a name, a description and at least one gene, "
                "separated by tabs. Save the file as tab-separated GMT."
            )
        elif name in sets:
            problems.append(f"{path.name}, line {row.line}: '{name}' is given twice. Rename or remove one.")
        sets[name] = list(dict.fromkeys(genes))
    if not sets:
        problems.append(f"{path.name}: there is no gene set. Give one a line: name, description, genes.")
    if problems:
        raise InputError(*abridged(problems, path.name))
    return sets
