"""What the atlas is tested against besides expression: read and checked before any slide is opened."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd

from pyutils.atlas.settings import Columns
from pyutils.cohort.checked import Inputs
from pyutils.cohort.follow_up import endpoint_columns, first_present, follow_up, survival_covariates, usual_endpoints
from pyutils.cohort.patient_tables import patient_records
from pyutils.cohort.rna_quality import depth_controls
from pyutils.cohort.samples import patient_expression, tumour_samples
from pyutils.cohort.stored import read_matrix, write_matrix
from pyutils.cohort.targets import gene_columns
from pyutils.cohort.traits import find_column, trait_columns
from pyutils.readers.delimited import column_key
from pyutils.readers.expression import read_external_expression
from pyutils.readers.records import Records
from pyutils.readers.spelling import classes_of
from pyutils.tables.families import DEPTH, FAMILIES, KNOWN
from pyutils.tables.parquet import Table
from pyutils.tables.results import Exclusion
from pyutils.task.errors import InputError, examples

# What is used, where the clinical table has it, when the user names no column.
SUBTYPES = ("SUBTYPE", "PAM50")
CONFOUNDERS = ("site", "technical_mpp")
# A censored time is not a measurement, so such columns are kept out of the correlations.
FOLLOW_UP_COLUMN = re.compile(
    r"(os|dfs|dss|pfs|rfs|dfi|pfi)(_(months|days|time|status))?|(\w+_)?days_(to_)?(death|last_.*|recur.*|progress.*|new_tumor.*)"
    r"|(last_contact|death|new_tumor_event\w*)_days_to"
    # The names in a download from cBioPortal's website.
    r"|(months_of_)?(overall|disease_specific|(disease|progress\w*|relapse)_free)(_survival)?(_status)?(_\(months\))?"
)


@dataclass(frozen=True)
class FollowedPatient:
    patient_id: str
    endpoint: str
    time: float
    event: bool


FOLLOW_UP = Table("follow_up", FollowedPatient)


@dataclass
class AtlasInputs:
    traits: dict[str, pd.DataFrame] = field(default_factory=dict)  # by family, each `(patients, features)`
    follow_up: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=FOLLOW_UP.schema.names))
    external: pd.DataFrame | None = None
    endpoints: list[str] = field(default_factory=list)
    covariates: list[str] = field(default_factory=list)
    subtypes: dict[str, str] = field(default_factory=dict)
    confounders: list[str] = field(default_factory=lambda: list(CONFOUNDERS))
    pathways: dict[str, list[str]] = field(default_factory=dict)
    exclusions: list[Exclusion] = field(default_factory=list)


def read_atlas_inputs(files: Mapping[str, Path], inputs: Inputs, options: Columns) -> AtlasInputs:
    """Problems are added to `inputs`."""
    usual = [*CONFOUNDERS, *([] if depth_controls(inputs.rna_quality).empty else [DEPTH])]
    atlas = AtlasInputs(confounders=list(options.adjust_for) or usual)
    if inputs.records:
        with inputs.checking():
            _read_clinical(atlas, inputs.records, options, () if inputs.events is None else inputs.events)
    if inputs.records or "clinical" not in files:
        with inputs.checking():
            _check_confounders(inputs, options.adjust_for)
    if "signatures" in files:
        with inputs.checking():
            records, left_out = patient_records(
                files["signatures"], inputs.sites, scope="signatures", encoding=inputs.encoding
            )
            atlas.traits["signatures"], unusable = trait_columns(records)
            atlas.exclusions += left_out + unusable
    # Those that name a file are columns that could not be read.
    unread = (row.reason for row in atlas.exclusions if row.kind == "column")
    inputs.warnings += [
        f"{why} The column is left out." for why in unread if why.startswith(tuple(f.name for f in files.values()))
    ]
    if inputs.expression is not None:
        genes = gene_columns(list(inputs.expression.columns))
        if "gene_sets" in files:
            with inputs.checking():
                atlas.pathways = inputs.read_sets(files["gene_sets"])
                if not any(gene.upper() in genes for members in atlas.pathways.values() for gene in members):
                    raise InputError(
                        f"{files['gene_sets'].name} shares no gene with {files['expression'].name}, which names them "
                        f"like {examples(inputs.expression.columns)}. Give gene sets that use those names."
                    )
        if "external_expression" in files:
            with inputs.checking():
                path = files["external_expression"]
                table = read_external_expression(path, genes=genes, naming=inputs.naming, encoding=inputs.encoding)
                samples, left_out = tumour_samples(table.expression, scope="external", normal=table.normal)
                atlas.external = patient_expression(samples, scale="auto", name=path.name)[0]
                atlas.exclusions += left_out
    return atlas


def _read_clinical(atlas: AtlasInputs, records: Records, options: Columns, targets: Iterable[str]) -> None:
    present = {column_key(name): name for name in records.cells}
    pairs = (endpoint_columns(records, pair) for pair in targets)
    timed, parts = {name for times, event in pairs for name in (*times, event)}, []
    censoring = [find_column(records, name, parameter="--censoring") for name in options.censoring]
    for pair in records.rejoined(options.survival) or usual_endpoints(records):
        times, event = endpoint_columns(records, pair)
        time = "+".join(times)
        timed |= {*times, event}
        try:
            table = follow_up(records, times, event, censoring=censoring)
        except InputError as error:
            if options.survival:
                raise
            atlas.exclusions.append(Exclusion("column", time, "survival", str(error)))
            continue
        atlas.endpoints.append(time)
        atlas.exclusions += [Exclusion("patient", p, time, "negative time") for p in table.index[table["time"] < 0]]
        parts.append(table[table["time"] >= 0].assign(endpoint=time).reset_index(names="patient_id"))
    if unused := [name for name in censoring if name not in timed]:
        raise InputError(
            f"--censoring: '{unused[0]}' is in no endpoint. Name it in --survival too, as time:{unused[0]}."
        )
    if parts:
        atlas.follow_up = pd.concat(parts)

    named = {
        option: [find_column(records, name, parameter=f"--{option}") for name in names]
        for option, names in (("survival_covariates", options.survival_covariates), ("subtype", options.subtype))
    }
    atlas.covariates = survival_covariates(records, options.survival_covariates)
    for name in named["subtype"] or first_present(records, SUBTYPES):
        atlas.subtypes = classes_of(records.cells[name]).dropna().to_dict()
    timed |= {name for key, name in present.items() if FOLLOW_UP_COLUMN.fullmatch(key)}
    needed = [*named["survival_covariates"], *(present.get(column_key(name), name) for name in options.adjust_for)]
    atlas.traits["clinical"], unusable = trait_columns(records.without(timed), named=needed)
    atlas.exclusions += unusable
    atlas.exclusions += [Exclusion("column", name, "associations", "it is follow-up") for name in sorted(timed)]


def _check_confounders(inputs: Inputs, names: Iterable[str]) -> None:
    columns = [*(inputs.records.cells if inputs.records else ()), *inputs.covariates["name"].unique()]
    known = {*FAMILIES, *(column_key(column.partition("=")[0]) for column in columns)} - {"clinical", KNOWN}
    # The built-in measurements are not made yet.
    measured = ("technical_", "composition_", "cells_")
    if unknown := [name for name in names if column_key(name) not in known and not name.startswith(measured)]:
        raise InputError(
            f"--adjust_for: there is no '{unknown[0]}'. Name site, depth, technical, composition, cells, or a column "
            "of --clinical or --covariates."
        )


def store_atlas_inputs(atlas: AtlasInputs, folder: Path) -> None:
    """Every file's name starts with `atlas_`. The atlas is given those alone, so a new target does not rebuild it."""
    settings = {
        name: getattr(atlas, name) for name in ("endpoints", "covariates", "subtypes", "confounders", "pathways")
    }
    settings |= {"exclusions": [asdict(row) for row in atlas.exclusions]}
    FOLLOW_UP.write(folder / "atlas_follow_up.parquet", atlas.follow_up, {"settings": settings})
    for family, table in atlas.traits.items():
        write_matrix(folder / f"atlas_traits_{family}.parquet", table)
    write_matrix(folder / "atlas_external.parquet", atlas.external)


def stored_atlas_inputs(folder: Path) -> AtlasInputs:
    settings = FOLLOW_UP.provenance(folder / "atlas_follow_up.parquet")["settings"]
    return AtlasInputs(
        traits={
            path.stem.removeprefix("atlas_traits_"): read_matrix(path) for path in sorted(folder.glob("atlas_traits_*"))
        },
        follow_up=FOLLOW_UP.frame(folder / "atlas_follow_up.parquet"),
        external=read_matrix(folder / "atlas_external.parquet"),
        **settings | {"exclusions": [Exclusion(**row) for row in settings["exclusions"]]},
    )
