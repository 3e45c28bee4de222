"""Which genes are mutated in which samples: a MAF file, or the table that cBioPortal's Download tab gives."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pyutils.readers.delimited import NoRowsError, Sheet, SheetRow, column_key, open_sheet
from pyutils.readers.gene_names import ID_COLUMNS, SYMBOL_COLUMNS
from pyutils.readers.numbers import NUMBER, is_missing
from pyutils.readers.records import PATIENT_COLUMNS, SAMPLE_COLUMNS
from pyutils.readers.spelling import spelling_key
from pyutils.readers.text import UTF8
from pyutils.task.errors import InputError

MAF_SAMPLE, MAF_GENE, MAF_CLASS = "tumor_sample_barcode", "hugo_symbol", "variant_classification"
# Values of Variant_Classification. The first kind changes the protein.
CODING = re.compile(
    r"(missense|nonsense|nonstop)(_mutation)?|(frame_shift|in_frame)_(del|ins)|splice_site|translation_start_site"
    r"|(start|stop)_codon_(del|ins|snp)|fusion"
)
SILENT = re.compile(r"silent|intron|igr|(linc)?rna|[35]'?_?(utr|flank)|splice_region|targeted_region|de_novo_start.*")
NOT_SOMATIC = ("germline", "wildtype", "loh", "uncalled")
# In FILTER, by `spelling_key`. The last two say only that TCGA amplified the DNA, and cBioPortal keeps such calls.
PASSED = ("pass", "", "wga", "native_wga_mix")
# The first column of cBioPortal's sample matrix.
ANY_ALTERATION = "studyid:sampleid"
SEQUENCED = re.compile(r"#\s*sequenced_samples:?(.*)", re.IGNORECASE)
# Cells of the other layout. cBioPortal writes NS or NP where a gene was not sequenced, and else the protein's change.
WILD_TYPE = re.compile(r"wt|wild[ _-]?type|0([.,]0+)?(e[-+]?0+)?|no|false|no alteration", re.IGNORECASE)
ONE = re.compile(r"1([.,]0+)?(e[-+]?0+)?", re.IGNORECASE)
NOT_SEQUENCED = re.compile(r"ns|np|not (sequenced|profiled)", re.IGNORECASE)
MUTATED = re.compile(
    r"mut(ant|ated)?|yes|true|.*[a-z*-]\d.*|.*\d[a-z*_].*|(?-i:[A-Z]+(del|ins|dup|fs)\S*)", re.IGNORECASE
)


@dataclass
class Calls:
    """Samples by gene. One that is `sequenced`, and neither `mutated` nor `unknown`, is wild type."""

    sequenced: set[str] = field(default_factory=set)
    mutated: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    unknown: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Whether samples are known to be sequenced only because they have a variant.
    by_variants: bool = False
    lists_variants: bool = False  # as a MAF file does, which is silent on the genes that were not looked at
    odd_classes: set[str] = field(default_factory=set)
    failed_filters: Counter[str] = field(default_factory=Counter)  # the variants that were passed over
    empty_files: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)  # by gene, what stops a run that needs it


def read_mutations(path: Path, *, encoding: str = UTF8) -> Calls:
    sheet = open_sheet(path, keys=(MAF_SAMPLE, *PATIENT_COLUMNS, *SYMBOL_COLUMNS, ANY_ALTERATION), encoding=encoding)
    if sheet.column(MAF_SAMPLE, MAF_CLASS) is not None:
        return _variants(sheet, Calls(lists_variants=True))
    if sheet.column(ANY_ALTERATION) is not None:
        raise InputError(
            f"{sheet.name}: cBioPortal's sample matrix counts changes of copy number too. From its Download tab, give "
            "'Type of Genetic alterations across all samples' or the table of mutations."
        )
    if sheet.column("protein_change", "mutation_type") is not None:
        raise InputError(
            f"{sheet.name}: this lists only the mutated samples, so it cannot tell wild type from not sequenced. Give "
            "the study's data_mutations.txt, or the mutations table of cBioPortal's Download tab."
        )
    if (sample := sheet.column(*SAMPLE_COLUMNS, *PATIENT_COLUMNS)) is not None:
        return _matrix(sheet, sample)
    return _by_gene(sheet)


def read_maf_files(paths: Sequence[Path], *, encoding: str = UTF8) -> Calls:
    """As the GDC gives them, one for each sample. A sample that has a file was sequenced."""
    calls = Calls(lists_variants=True)
    for path in paths:
        try:
            _variants(open_sheet(path, keys=(MAF_SAMPLE,), encoding=encoding), calls)
        except NoRowsError:
            # A file with no variant does not name its sample.
            calls.empty_files.append(path.name)
    calls.by_variants = False
    return calls


def _variants(sheet: Sheet, calls: Calls) -> Calls:
    """Add those of a MAF file to `calls`."""
    problem = (
        f"{sheet.name}: a MAF file needs the columns Hugo_Symbol, Tumor_Sample_Barcode and Variant_Classification. "
        "Add the one that it lacks."
    )
    sample, gene, kind = sheet.required(MAF_SAMPLE, MAF_GENE, MAF_CLASS, problem=problem)
    status, filters = sheet.column("mutation_status"), sheet.column("filter")
    comments = filter(None, (SEQUENCED.fullmatch(" ".join(row.cells)) for row in sheet.above))
    listed = {name for comment in comments for name in comment[1].split()}
    calls.sequenced |= listed
    calls.by_variants = not listed
    for row in sheet.rows:
        if is_missing(barcode := row.cells[sample]):
            raise InputError(
                f"{sheet.name}, line {row.line}: Tumor_Sample_Barcode is empty. Fill it in, or remove the row."
            )
        calls.sequenced.add(barcode)
        effect, name = column_key(spelling_key(row.cells[kind])), row.cells[gene].upper()
        if SILENT.fullmatch(effect) or spelling_key(row.cell(status)) in NOT_SOMATIC:
            continue
        if failed := _failed(row.cell(filters)):
            calls.failed_filters[failed] += 1
            calls.mutated.setdefault(name, set())
        elif CODING.fullmatch(effect):
            calls.mutated[name].add(barcode)
        else:
            calls.unknown[name].add(barcode)
            calls.odd_classes.add(row.cells[kind] or "(empty)")
    # What the MAF format writes where there is no gene.
    for name in ("UNKNOWN", ""):
        calls.mutated.pop(name, None)
    return calls


def _failed(cell: str) -> str | None:
    names = (name.strip() for name in re.split("[;,]", cell))
    return next((name for name in names if spelling_key(name) not in PASSED and not is_missing(name)), None)


def _matrix(sheet: Sheet, key: int) -> Calls:
    """A column such as `TP53` has every kind of alteration, if there is also one called `TP53: MUT`."""
    others, calls = ("", "study_id", "altered", *PATIENT_COLUMNS), Calls()
    names = {at: name.upper() for at, name in enumerate(sheet.header) if column_key(name) not in others}
    kinds = {at: name.partition(": ")[0] for at, name in names.items() if name.endswith(": MUT")}
    genes = kinds or names
    for row in sheet.rows:
        for at, gene in genes.items():
            _call(calls, gene, row.cells[key], sheet, row, at)
    return calls


def _by_gene(sheet: Sheet) -> Calls:
    """A row for each gene, and a column for each sample."""
    key, calls = sheet.column(*SYMBOL_COLUMNS), Calls()
    assert key is not None
    others = ("", *SYMBOL_COLUMNS, *ID_COLUMNS)
    samples = {at: name for at, name in enumerate(sheet.header) if column_key(name) not in others}
    for row in sheet.rows:
        if is_missing(row.cells[key]):
            raise InputError(f"{sheet.name}, line {row.line}: this row names no gene. Fill it in, or remove the row.")
        for at, sample in samples.items():
            _call(calls, row.cells[key].upper(), sample, sheet, row, at)
    return calls


def _call(calls: Calls, gene: str, sample: str, sheet: Sheet, row: SheetRow, at: int) -> None:
    cell, mutated = row.cells[at], calls.mutated[gene]
    calls.sequenced.add(sample)
    if is_missing(cell) or NOT_SEQUENCED.fullmatch(cell):
        calls.unknown[gene].add(sample)
    elif ONE.fullmatch(cell) or (MUTATED.fullmatch(cell) and not NUMBER.fullmatch(cell)):
        mutated.add(sample)
    elif not WILD_TYPE.fullmatch(cell):
        calls.unreadable.setdefault(
            gene,
            f"{sheet.name}, line {row.line}, column '{sheet.header[at]}': '{cell}' is no mutation. Write WT or "
            "0 for wild type, the protein's change or 1 for a mutation, and NP where it was not sequenced.",
        )
