"""The files that Salmon, RSEM and kallisto write, one for each sample."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from pyutils.readers.barcodes import patient_of
from pyutils.readers.delimited import open_sheet
from pyutils.readers.expression import Samples
from pyutils.readers.gene_names import GeneNames
from pyutils.readers.numbers import read_column
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError, examples


@dataclass(frozen=True)
class Layout:
    ending: str  # of the file's name. What precedes it, or else the file's folder, names the sample
    name: str  # the columns, by `column_key`
    counts: str
    transcripts: bool = False


# A tool may write files of genes and of transcripts side by side. The first layout that is there is read.
LAYOUTS = (
    Layout("quant.genes.sf", "name", "numreads"),
    Layout("genes.results", "gene_id", "expected_count"),
    Layout("quant.sf", "name", "numreads", transcripts=True),
    Layout("abundance.tsv", "target_id", "est_counts", transcripts=True),
)


def read_quantified(
    files: Mapping[str, Path], *, patients: Collection[str], tpm: bool, naming: GeneNames, encoding: str = UTF8
) -> Samples | None:
    """As `read_star_counts`, from files by their first paths. None if there is none of these layouts among them."""
    paths = {PurePosixPath(origin.removesuffix(".gz")): file for origin, file in files.items()}
    present = (layout for layout in LAYOUTS if any(path.name.endswith(layout.ending) for path in paths))
    if not (layout := next(present, None)):
        return None
    samples = [
        (path.name.removesuffix(layout.ending).rstrip("._-") or path.parent.name, file)
        for path, file in paths.items()
        if path.name.endswith(layout.ending)
    ]
    if not (wanted := [(sample, file) for sample, file in samples if patient_of(sample) in patients]):
        raise InputError(
            f"--expression: its files are of {examples([sample for sample, _ in samples])}, and the patients are "
            f"{examples(sorted(patients))}. Name each file, or its folder, after its patient."
        )
    rows, depth, first = [], {}, None
    for sample, file in wanted:
        table = _read(file, f"{sample}'s {layout.ending}", layout, encoding)
        if not table.index.equals(first := table.index if first is None else first):
            raise InputError(
                f"--expression: {sample} has other genes than {wanted[0][0]}. Quantify all with one index."
            )
        depth[sample] = table["counts"].sum()
        rows.append(table["tpm" if tpm else "counts"].to_numpy())
    assert first is not None
    frame = pd.DataFrame(rows, [sample for sample, _ in wanted], first)
    if layout.transcripts:
        frame = frame.T.groupby(pd.Index(_genes_of(list(first), naming))).sum().T
    frame.columns = naming.name(list(frame.columns), file="--expression")
    return Samples(frame, [], depth)


def _read(path: Path, what: str, layout: Layout, encoding: str) -> pd.DataFrame:
    sheet = open_sheet(path, keys=(layout.name,), encoding=encoding)
    problem = f"--expression: {what} needs '{layout.counts}' and 'tpm'. Give it as its tool wrote it."
    name, counts, tpm = sheet.required(layout.name, layout.counts, "tpm", problem=problem)
    rows = list(sheet.rows)
    lines = [row.line for row in rows]
    values = {
        key: read_column([row.cells[at] for row in rows], lines=lines, column=sheet.header[at], file=what)
        for key, at in (("counts", counts), ("tpm", tpm))
    }
    return pd.DataFrame(values, [row.cells[name] for row in rows]).sort_index()


def _genes_of(transcripts: list[str], naming: GeneNames) -> list[str | None]:
    """By --gene_map, or else by GENCODE's long names, whose sixth part is the gene's symbol."""

    def gene(name: str) -> str | None:
        parts = name.upper().split("|")
        mapped = naming.mapping.get(parts[0]) or naming.mapping.get(re.sub(r"\.\d+$", "", parts[0]))
        return mapped or (name.split("|")[5] if len(parts) > 5 else None)

    genes = list(map(gene, transcripts))
    if unknown := [name for name, symbol in zip(transcripts, genes, strict=True) if not symbol]:
        if 2 * len(unknown) > len(genes):
            raise InputError(
                f"--expression: its rows are transcripts, such as {examples(unknown)}. Give --gene_map a table with "
                "those in 'id' and their genes in 'gene_name'."
            )
        naming.warnings.append(f"--expression: transcripts of no known gene are left out: {examples(unknown)}.")
    return genes
