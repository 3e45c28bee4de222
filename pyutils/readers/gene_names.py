"""Gene symbols from what a table calls its genes: Ensembl ids, and the dates that Excel makes of some symbols."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pyutils.readers.delimited import open_sheet
from pyutils.readers.numbers import is_missing
from pyutils.readers.text import UTF8
from pyutils.task.errors import examples

ENSEMBL = re.compile(r"(?:([^|]+)[|_])?(ENSG\d{11})(?:\.\d+)?(?:_PAR_Y)?(?:[|_]([^|]+))?", re.IGNORECASE)
ID_COLUMNS = ("gene_id", "ensembl_gene_id", "ensembl_id", "gene_stable_id", "ensembl", "entrez_gene_id", "id")
SYMBOL_COLUMNS = ("hugo_symbol", "gene_name", "gene_symbol", "hgnc_symbol", "external_gene_name", "symbol", "gene")

# The symbols that Excel takes for a date, by month and number. Two dates stand for two genes each.
DATED = {(9, number): [f"SEPT{number}"] for number in range(1, 15)} | {(9, 15): ["SEP15"], (12, 1): ["DEC1"]}
DATED |= {(3, number): [f"MARCH{number}", f"MARC{number}"][: 1 + (number < 3)] for number in range(1, 12)}
ENTREZ = {"55016": "MARCH1", "51257": "MARCH2", "64757": "MARC1", "54996": "MARC2"}
MONTHS = {"mar": 3, "mär": 3, "mrz": 3, "sep": 9, "sept": 9, "dec": 12, "dez": 12}
EXCEL_EPOCH = datetime.date(1899, 12, 30)


@dataclass
class GeneNames:
    """Names the genes of a run's tables, and remembers how, so that its gene sets can be named alike."""

    mapping: Mapping[str, str] = field(default_factory=dict)  # symbols by upper-case id with no version
    renamed: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def name(
        self, genes: Sequence[str], *, file: str, symbols: Sequence[str] = (), entrez: Sequence[str] = ()
    ) -> list[str]:
        """`symbols` and `entrez` are the table's own columns beside `genes`, if it has them."""
        # Among symbols, a bare number is a date's serial number. Among numbers, it is an Entrez id.
        serials = 2 * sum(gene.isdigit() for gene in genes) < len(genes)
        names, restored, unclear = [], [], []
        for at, gene in enumerate(genes):
            match = ENSEMBL.fullmatch(gene)
            named = symbols and (match or gene.isdigit()) and symbols[at] != gene and not is_missing(symbols[at])
            symbol = symbols[at] if named else None
            name = symbol or self.mapping.get(_bare(gene)) or (match and (match[1] or match[3] or _bare(gene))) or gene
            if meant := _dated(name, serials=serials):
                meant = {ENTREZ[entrez[at]]} if entrez and ENTREZ.get(entrez[at]) in meant else meant
                if len(meant) == 1:
                    restored.append(f"{name} as {min(meant)}")
                    name = min(meant)
                else:
                    unclear.append(f"{name} ({' or '.join(sorted(meant))})")
            if name != gene:
                self.renamed[_bare(gene)] = name
            names.append(name)
        if restored:
            self.warnings.append(
                f"{file}: Excel turned gene names into dates. They are read back: {examples(restored)}."
            )
        if unclear:
            self.warnings.append(
                f"{file}: these dates were gene names, and cannot be told apart: {examples(unclear)}. "
                "No gene set will match them until you correct the file."
            )
        return names

    def in_sets(self, sets: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        def name(gene: str) -> str:
            return self.renamed.get(_bare(gene)) or self.mapping.get(_bare(gene), gene)

        return {target: list(dict.fromkeys(map(name, genes))) for target, genes in sets.items()}


def read_gene_map(path: Path, *, encoding: str = UTF8) -> dict[str, str]:
    """From a table such as BioMart's export, Xena's probe map or a STAR-Counts file."""
    sheet = open_sheet(path, keys=ID_COLUMNS, encoding=encoding)
    problem = f"{path.name}: there is no 'gene_name' column; the header has {examples(sheet.header, 6)}. Add it."
    key, symbol = sheet.required(ID_COLUMNS, SYMBOL_COLUMNS, problem=problem)
    mapping: dict[str, str] = {}
    for row in sheet.rows:
        if not is_missing(name := row.cells[symbol]):
            # BioMart gives a few ids several names. The choice must not depend on the order of rows.
            mapping[_bare(row.cells[key])] = min(name, mapping.get(_bare(row.cells[key]), name))
    return mapping


def _bare(gene: str) -> str:
    return (match[2] if (match := ENSEMBL.fullmatch(gene)) else gene).upper()


def _dated(name: str, *, serials: bool) -> set[str]:
    """The symbols that Excel could have turned into this text."""
    if serials and re.fullmatch(r"(3[6-9]|4\d)\d{3}", name):
        name = (EXCEL_EPOCH + datetime.timedelta(int(name))).isoformat()
    readings = []
    if match := re.fullmatch(r"(\d\d?)[-./ ]+([^\W\d]{3,4})\.?(?:[-./ ]\d{2,4})?", name):
        readings = [(MONTHS.get(match[2].casefold(), 0), int(match[1]))]
    elif match := re.fullmatch(r"([^\W\d]{3})[-/ ](\d\d)", name):
        readings = [(MONTHS.get(match[1].casefold(), 0), int(match[2]))]
    elif match := re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)(?:[T ]00:00:00[.0]*)?", name):
        year, month, day = map(int, match.groups())
        # In some locales the number is taken for a year, and the day is then the first.
        readings = [(month, day)] + [(month, year - 2000)] * (day == 1)
    elif match := re.fullmatch(r"(\d\d?)[./](\d\d?)[./](\d\d|\d{4})", name):
        readings = [(int(match[1]), int(match[2])), (int(match[2]), int(match[1]))]
    return {symbol for reading in readings for symbol in DATED.get(reading, ())}
