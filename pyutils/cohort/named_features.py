"""Several encoders' features of one cohort, each a table of embeddings or a folder of feature files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pyutils.cohort.options import SlideOptions
from pyutils.cohort.slide_choice import LISTING, SlideInput, read_slides
from pyutils.readers.barcodes import site_of
from pyutils.readers.samplesheet import SlideRow
from pyutils.tables.names import NAMED_INPUT
from pyutils.task.errors import InputError, abridged, examples


def read_named_features(paths: Mapping[str, Path], options: SlideOptions, *, encoding: str) -> list[SlideInput]:
    """`paths` is by encoder. A site that one of them states for a patient holds for all."""
    sources, problems = {}, []
    for encoder in sorted(paths):
        try:
            sources[encoder] = _read(encoder, paths[encoder], options, encoding)
        except InputError as error:
            problems += [_naming(encoder, problem) for problem in error.problems]
    if problems:
        raise InputError(*problems)

    rows = [row for source in sources.values() for row in source.rows]
    # The site in a barcode is only a default.
    stated = [row for row in rows if row.site not in (None, site_of(row.patient_id))]
    patients = {encoder: {row.patient_id for row in source.rows} for encoder, source in sources.items()}
    if problems := abridged([*_other_patients(rows), *_other_sites(stated)], "--input") or _disjoint(patients):
        raise InputError(*problems)
    sites, everyone = {row.patient_id: row.site for row in stated}, set[str]().union(*patients.values())
    for encoder, source in sources.items():
        source.rows = [replace(row, site=sites.get(row.patient_id, row.site)) for row in source.rows]
        if lacking := sorted(everyone - patients[encoder]):
            source.warnings.append(
                f"{len(lacking)} of {len(everyone)} patients have no features of {encoder}: {examples(lacking)}."
            )
    return list(sources.values())


def _read(encoder: str, path: Path, options: SlideOptions, encoding: str) -> SlideInput:
    source = read_slides(path, replace(options, imported_as=encoder), encoding=encoding)
    if not source.embeddings and (path.name != LISTING or any(row.slide for row in source.rows)):
        raise InputError(
            "it is neither a table of embeddings nor a folder of feature files. Give slides, a manifest or a "
            "samplesheet as --input alone, with no name."
        )
    problems, warnings = ([_naming(encoder, text) for text in texts] for texts in (source.problems, source.warnings))
    return replace(source, problems=problems, warnings=warnings)


def _naming(encoder: str, message: str) -> str:
    """Two encoders' files may have the same name."""
    parameter = f"--{NAMED_INPUT}{encoder}"
    return message.replace("--input", parameter, 1) if message.startswith("--input") else f"{parameter}: {message}"


def _other_patients(rows: list[SlideRow]) -> Iterator[str]:
    """Those within one encoder are among its own problems, here and below."""
    first_rows: dict[str, SlideRow] = {}
    for row in rows:
        first = first_rows.setdefault(row.slide_id.casefold(), row)
        if first.encoder != row.encoder and (first.slide_id, first.patient_id) != (row.slide_id, row.patient_id):
            yield (
                f"--input: {first.encoder} has slide '{first.slide_id}' of patient '{first.patient_id}', and "
                f"{row.encoder} has slide '{row.slide_id}' of patient '{row.patient_id}'. Give both the same ids, by a "
                "table's patient_id column or by --patient_pattern."
            )


def _other_sites(rows: list[SlideRow]) -> Iterator[str]:
    first_rows: dict[str, SlideRow] = {}
    for row in rows:
        first = first_rows.setdefault(row.patient_id, row)
        if first.encoder != row.encoder and first.site != row.site:
            yield (
                f"--input: patient '{row.patient_id}' is at site '{first.site}' in {first.encoder} and at '{row.site}' "
                f"in {row.encoder}. Give each patient one site."
            )


def _disjoint(patients: Mapping[str, set[str]]) -> list[str]:
    if set.intersection(*patients.values()):
        return []
    listed = "; ".join(f"{encoder} has {examples(sorted(ids))}" for encoder, ids in patients.items())
    return [f"--input: no patient has features of every encoder: {listed}. Use the same ids in all."]
