"""Which gene panel each sample was sequenced on, and its genes, as a study of cBioPortal's gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pyutils.readers.delimited import column_key, read_lines
from pyutils.readers.records import SAMPLE_COLUMNS, Records, read_records
from pyutils.readers.text import UTF8

CLINICAL_COLUMNS = ("gene_panel", "seq_assay_id")
# cBioPortal's names for a whole exome or genome.
EVERY_GENE = ("WES", "WXS", "WGS", "WXS/WGS")


@dataclass(frozen=True)
class Panels:
    of_sample: dict[str, str] = field(default_factory=dict)
    of_patient: dict[str, str] = field(default_factory=dict)
    genes: dict[str, set[str]] = field(default_factory=dict)  # by panel, in upper case


def read_panels(paths: Sequence[Path], clinical: Records | None, *, encoding: str = UTF8) -> Panels:
    """`paths` are the matrix of samples, and a file of `key: value` lines for each panel."""
    panels = Panels(of_patient=_assigned(clinical, CLINICAL_COLUMNS) if clinical else {})
    for path in paths:
        pairs = (line.partition(":") for line in read_lines(path, encoding=encoding))
        entries = {key.strip(): text for key, _, text in pairs}
        if {"stable_id", "gene_list"} <= entries.keys():
            panels.genes[entries["stable_id"].strip()] = set(entries["gene_list"].upper().split())
        else:
            panels.of_sample.update(
                _assigned(read_records(path, keys=SAMPLE_COLUMNS, encoding=encoding), ["mutations"])
            )
    return panels


def _assigned(records: Records, columns: Sequence[str]) -> dict[str, str]:
    names = [name for key in columns for name in records.cells if column_key(name) == key]
    panels = records.cells[names[0]].dropna() if names else {}
    return {key: panel for key, panel in panels.items() if panel.upper() not in EVERY_GENE}
