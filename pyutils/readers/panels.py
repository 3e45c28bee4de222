"""Which gene panel each sample was sequenced on, and its genes, as a study of cBioPortal's gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from pyutils.readers.delimited import column_key, read_lines
from pyutils.readers.records import SAMPLE_COLUMNS, Records, read_records
from pyutils.readers.text import UTF8

CLINICAL_COLUMNS = ("gene_panel", "seq_assay_id")
# cBioPortal's names for a whole exome or genome.
EVERY_GENE = ("WES", "WXS", "WGS", "WXS/WGS")


@dataclass(frozen=True)
class Panels:
    of_sample: dict[str, str] = field(default_factory=dict)
    of_clinical_sample: dict[str, str] = field(default_factory=dict)  # which need not have been sequenced
    of_patient: dict[str, str] = field(default_factory=dict)
    genes: dict[str, set[str]] = field(default_factory=dict)  # by panel, in upper case

    def of(self, sample: str, patient: str) -> str | None:
        return self.of_sample.get(sample) or self.of_clinical_sample.get(sample) or self.of_patient.get(patient)


def read_panels(paths: Sequence[Path], clinical: Records | None, *, encoding: str = UTF8) -> Panels:
    """`paths` are the matrix of samples, and a file of `key: value` lines for each panel."""
    panels = Panels()
    if clinical:
        panels.of_clinical_sample.update(_assigned(clinical.samples(), CLINICAL_COLUMNS))
        panels.of_patient.update(_assigned(clinical.cells, CLINICAL_COLUMNS))
    for path in paths:
        pairs = (line.partition(":") for line in read_lines(path, encoding=encoding))
        entries = {key.strip(): text for key, _, text in pairs}
        if {"stable_id", "gene_list"} <= entries.keys():
            panels.genes[entries["stable_id"].strip()] = set(entries["gene_list"].upper().split())
        else:
            matrix = read_records(path, keys=SAMPLE_COLUMNS, encoding=encoding)
            panels.of_sample.update(_assigned(matrix.cells, ["mutations"]))
    return panels


def _assigned(cells: pd.DataFrame, columns: Sequence[str]) -> dict[str, str]:
    names = [name for key in columns for name in cells if column_key(name) == key]
    panels = cells[names[0]].dropna() if names else {}
    return {key: panel for key, panel in panels.items() if panel.upper() not in EVERY_GENE}
