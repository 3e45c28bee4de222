"""The GDC's STAR-Counts: one file for each sample, and a sample sheet that says whose each is."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyutils.readers.barcodes import patient_of, site_of
from pyutils.readers.delimited import Sheet, open_sheet
from pyutils.readers.expression import Samples
from pyutils.readers.gene_names import GeneNames
from pyutils.readers.matrix import NO_GENE
from pyutils.readers.numbers import check_points, read_column
from pyutils.readers.packed import DAMAGED, open_unpacked
from pyutils.readers.records import TISSUE_COLUMNS, is_normal
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError, examples

STAR_COUNTS = "star_gene_counts"
# A gene's id and symbol, when neither needs trimming or a closer look.
PLAIN_GENE, PLAIN_SYMBOL = r"^ENS[\w.]+$", r"^[!#-~]*$"
SHEET_REMEDY = "Put the GDC's sample sheet (gdc_sample_sheet….tsv) in that folder, or name each file by its sample."


def read_star_counts(
    files: Sequence[Path], *, patients: Collection[str], tpm: bool, naming: GeneNames, encoding: str = UTF8
) -> Samples:
    """Unstranded counts or TPM of `patients`. With a sample sheet among `files`, only those that it lists are read."""
    sheets = [path for path in files if "sample_sheet" in path.name.casefold()]
    counts = {path.name: path for path in files if path not in sheets and not _is_paperwork(path)}
    listed = {name: sample for sheet in sheets for name, sample in _read_sheet(sheet, encoding).items()}
    samples = listed or {name: (name.partition(".")[0], False) for name in counts}
    wanted = {name: sample for name, (sample, _) in sorted(samples.items()) if patient_of(sample) in patients}
    if any(times > 1 and name in samples for name, times in Counter(path.name for path in files).items()):
        raise InputError("--expression: several files have the same name. Name each by its sample, or keep one.")
    if absent := [name for name in wanted if name not in counts and f"{name}.gz" not in counts]:
        raise InputError(
            f"{sheets[0].name}: these files are not beside or below it: {examples(absent)}. Download them."
        )
    tumour = {name: sample for name, sample in wanted.items() if not samples[name][1]}
    if not tumour:
        raise InputError(
            f"--expression: no file is of a patient's tumour. They are of "
            f"{examples(sorted(s for s, _ in samples.values()))}, "
            f"and the patients are {examples(sorted(patients))}. {SHEET_REMEDY}"
        )
    rows, depth, first = [], {}, None
    for name, sample in tumour.items():
        path = counts.get(name) or counts[f"{name}.gz"]
        genes, values, depth[sample] = _read_file(path, "tpm_unstranded" if tpm else "unstranded", encoding)
        first = genes if first is None else first
        if not genes.equals(first):
            raise InputError(
                f"{name} lists other genes than {next(iter(tumour))}. Download both again, from one release."
            )
        rows.append(values)
    ids, symbols = genes["id"].to_pylist(), genes["symbol"].to_pylist()
    frame = pd.DataFrame(np.array(rows), list(tumour.values()), naming.name(ids, file="--expression", symbols=symbols))
    return Samples(frame, [sample for name, sample in wanted.items() if name not in tumour], depth)


def is_one_sample(path: Path) -> bool:
    """Xena's matrices have star_counts in their names too, so the header decides."""
    if not re.search(r"(?i)star_(gene_)?counts.*\.(tsv|txt|csv)(\.gz)?$", path.name):
        return False
    # The reader of tables explains a damaged file.
    with suppress(*DAMAGED), open_unpacked(path) as file:
        return b"tpm_unstranded" in file.read(300)
    return False


def sheet_files(path: Path, *, encoding: str = UTF8) -> dict[str, str]:
    """The names of the STAR-Counts files in a sample sheet, by their ids at the GDC."""
    sheet = open_sheet(path, keys=("file_name",), encoding=encoding)
    problem = f"{path.name}: it needs 'File ID' and 'File Name'. Download it from the GDC again."
    file_id, name = sheet.required("file_id", "file_name", problem=problem)
    return {row.cells[file_id]: row.cells[name] for row in sheet.rows if STAR_COUNTS in row.cells[name]}


def _is_paperwork(path: Path) -> bool:
    return path.name.casefold().startswith(("manifest", "gdc_manifest", "annotations", "readme"))


def _read_sheet(path: Path, encoding: str) -> dict[str, tuple[str, bool]]:
    """Each file's sample, and whether that is normal tissue. Only TCGA's sample ids name the patient."""
    sheet = open_sheet(path, keys=("file_name",), encoding=encoding)
    problem = f"{path.name}: it needs 'File Name', 'Case ID' and 'Sample ID'. Download it from the GDC again."
    file, case, sample = sheet.required("file_name", "case_id", "sample_id", problem=problem)
    tissues = [sheet.column(name) for name in TISSUE_COLUMNS]
    rows, samples = [row for row in sheet.rows if not row.cells[file].lower().endswith(".svs")], {}
    # A cart may hold any other kind of data too.
    for row in [row for row in rows if STAR_COUNTS in row.cells[file]] or rows:
        # A file made from pooled samples lists them all.
        patient, barcode = (row.cells[at].partition(",")[0] for at in (case, sample))
        samples[row.cells[file]] = (
            barcode if site_of(barcode) else patient,
            any(is_normal(row.cell(at)) for at in tissues),
        )
    return samples


def _read_file(path: Path, column: str, encoding: str) -> tuple[pa.Table, np.ndarray, float]:
    """The genes' `id` and `symbol` in the order of the ids, that column, and the sum of the counts."""
    sheet = open_sheet(path, keys=("gene_id",), encoding=encoding)
    problem = (
        f"{path.name}: this is no STAR-Counts file, which has 'gene_name' and '{column}'. Move it out of that "
        "folder. For one matrix, give --expression the file itself."
    )
    gene, symbol, value = sheet.required("gene_id", "gene_name", column, problem=problem)
    counts = sheet.column("unstranded")
    rows = (row for row in sheet.rows if not NO_GENE.fullmatch(row.cells[gene]))
    top = list(islice(rows, 1))
    if top and gene == 0 and counts is not None and (plain := _read_plain(sheet, top[0].line, symbol, value, counts)):
        return plain
    ordered = sorted(chain(top, rows), key=lambda row: row.cells[gene])
    lines = [row.line for row in ordered]
    numbers = {
        at: read_column([row.cells[at] for row in ordered], lines=lines, column=sheet.header[at], file=path.name)
        for at in {value, counts}
        if at is not None
    }
    if counts is not None and (fractional := numbers[counts] % 1 > 0).any():
        raise InputError(f"{path.name}, line {lines[fractional.argmax()]}: this count is not whole. Download it again.")
    depth = np.nan if counts is None else float(np.nansum(numbers[counts]))
    genes = pa.table({"id": [row.cells[gene] for row in ordered], "symbol": [row.cells[symbol] for row in ordered]})
    return genes, numbers[value], depth


def _read_plain(
    sheet: Sheet, line: int, symbol: int, value: int, counts: int
) -> tuple[pa.Table, np.ndarray, float] | None:
    """The same with Arrow, from that `line` on. None unless all is as the GDC writes it."""
    if not sheet.batches:
        return None
    with suppress(pa.ArrowException, OSError, InputError):
        table = pa.Table.from_batches(sheet.batches(line, len(sheet.header), {value, counts}))
        table = table.select([0, symbol, value, counts]).rename_columns(["id", "symbol", "value", "counts"])
        table = table.sort_by("id")
        values, reads = table["value"].to_numpy(), table["counts"].to_numpy()
        for name, pattern in (("id", PLAIN_GENE), ("symbol", PLAIN_SYMBOL)):
            if not pc.all(pc.match_substring_regex(table[name], pattern), skip_nulls=False).as_py():
                return None
        if np.isfinite(values).all() and np.isfinite(reads).all() and not (reads % 1).any():
            check_points(values, sheet.name)
            return table.select(["id", "symbol"]), values, float(reads.sum())
    return None
