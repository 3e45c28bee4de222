"""Add the targets that the user asks for to the inputs, and check that they can be scored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pyutils.cohort.checked import Inputs
from pyutils.cohort.columns import read_columns, saved_columns
from pyutils.cohort.follow_up import columns_in, survival_covariates
from pyutils.cohort.known import gene_named, known_note, read_known
from pyutils.cohort.mutations import Mutations, mutation_targets
from pyutils.cohort.options import TargetOptions
from pyutils.cohort.targets import MIN_PATIENTS, gene_columns
from pyutils.cohort.traits import trait_columns
from pyutils.readers.delimited import column_key
from pyutils.readers.mutations import read_maf_files, read_mutations
from pyutils.readers.panels import read_panels
from pyutils.readers.records import SAMPLE_COLUMNS, Records
from pyutils.tables.names import MUTATION, MUTATION_CLASSES, NO_TARGET
from pyutils.tables.results import Exclusion, Programme, SavedTarget
from pyutils.task.errors import InputError, examples

# Up to this many genes that are asked for by name are also targets, each with a verdict.
MOST_GENE_TARGETS = 100
MOST_REFUSALS = 3


def add_columns(
    inputs: Inputs, records: Records, names: Sequence[str], saved: list[SavedTarget], wanted: TargetOptions
) -> None:
    """The clinical columns that are named, or else those that `saved` models predict."""
    censoring = records.rejoined(wanted.censoring)
    read = read_columns(records, records.rejoined(names), censoring=censoring) if names else None
    clinical = [model for model in saved if model.classes != MUTATION_CLASSES]
    columns = read or saved_columns(records, clinical, censoring=censoring)
    if columns.values:
        inputs.columns, inputs.classes = pd.DataFrame(columns.values, records.cells.index), columns.classes
    inputs.exclusions += columns.exclusions
    inputs.warnings += columns.warnings
    if columns.events:
        inputs.events = pd.DataFrame(columns.events)
        covariates = survival_covariates(records, wanted.survival_covariates, inputs.sites)
        others = records.cells.columns.difference(covariates)
        inputs.prognostic, unusable = trait_columns(
            records.without(others), named=wanted.survival_covariates and covariates
        )
        inputs.exclusions += [replace(row, scope="survival") for row in unusable]


def add_mutations(inputs: Inputs, path: Path, genes: Sequence[str], saved: list[SavedTarget] | None) -> None:
    """With `saved` models, of the genes that they predict."""
    if saved is not None:
        genes = [row.target.removesuffix(MUTATION.format("")) for row in saved if row.classes == MUTATION_CLASSES]
        if not genes:
            raise InputError("--mutations: the run that --apply names has no model of a mutation. Leave it out.")
    mutations = mutated(inputs, path, genes)
    if inputs.columns is not None and (clash := inputs.columns.columns.intersection(mutations.values.columns)).size:
        raise InputError(f"--targets: '{clash[0]}' also comes from {path.name}. Leave out one of the two.")
    inputs.columns = pd.concat([inputs.columns, mutations.values], axis=1)
    inputs.classes |= dict.fromkeys(mutations.values, MUTATION_CLASSES)
    inputs.exclusions += mutations.exclusions
    inputs.warnings += mutations.warnings


def mutated(inputs: Inputs, path: Path, genes: Sequence[str]) -> Mutations:
    owners = inputs.slides
    if (records := inputs.records) and (named := records.find(SAMPLE_COLUMNS)):
        owners |= {sample: patient for patient, sample in records.cells[named[0]].dropna().items()}
    if inputs.mafs:
        calls, file = read_maf_files(inputs.mafs, encoding=inputs.encoding), "--mutations"
    else:
        calls, file = read_mutations(path, encoding=inputs.encoding), path.name
    # Any other layout says itself which genes were not sequenced.
    panels = read_panels(inputs.panels, records, encoding=inputs.encoding) if calls.lists_variants else None
    return mutation_targets(calls, inputs.sites, genes=genes, owners=owners, file=file, panels=panels)


def add_known(inputs: Inputs, names: Sequence[str], mutations: Path | None) -> None:
    names = inputs.records.rejoined(names) if inputs.records else names
    genes = mutated(inputs, mutations, list(map(gene_named, names))).values if names and mutations else pd.DataFrame()
    inputs.known, inputs.known_is_named = read_known(inputs, names, genes), bool(names)
    inputs.notes.append(known_note(inputs))


def add_genes(inputs: Inputs, names: Sequence[str], pathways: Path | None) -> None:
    """`names` are genes, or `all`. Without a file of `pathways`, the programmes serve as those."""
    if inputs.expression is None:
        return
    inputs.pathways = inputs.read_sets(pathways) if pathways else dict(inputs.gene_sets)
    table, file = list(inputs.expression.columns), inputs.digests["expression"]["file"]
    if [name.casefold() for name in names] == ["all"]:
        inputs.genes = list(dict.fromkeys(table))
        return
    columns, names = gene_columns(table), inputs.naming.in_sets({"": list(names)})[""]
    inputs.genes = list(dict.fromkeys(table[at] for name in names for at in columns.get(name.upper(), ())))
    absent = [name for name in names if name.upper() not in columns]
    if not inputs.genes:
        raise InputError(
            f"--genes: {file} has none of {examples(absent)}. It names its genes like {examples(table)}. Give such "
            "names with commas between them, or 'all'."
        )
    if absent:
        inputs.exclusions += [Exclusion("gene", name, "--genes", "not in the expression table") for name in absent]
        inputs.warnings.append(f"Target genes that are not in {file} are left out: {examples(absent)}.")
    if len(names) <= MOST_GENE_TARGETS:
        inputs.gene_sets = {name: [name] for name in names if name not in absent} | inputs.gene_sets


def check_targets(inputs: Inputs, *, required: bool, only: bool) -> None:
    """With `only`, the slides of patients who have no target are left out."""
    if clash := sorted(set(inputs.gene_sets) & set(() if inputs.columns is None else inputs.columns)):
        raise InputError(f"--targets: '{clash[0]}' is also the name of a programme or gene. Rename one of them.")
    dimensions = {column_key(name) for table in inputs.embeddings.values() for name in table.names}
    columns = (part for name in (() if inputs.columns is None else inputs.columns) for part in columns_in(name))
    for name in (name for name in (*inputs.gene_sets, *columns) if column_key(name) in dimensions):
        raise InputError(f"--input: '{name}' is both a target and a dimension of the embedding. Remove that column.")
    candidates = [patient for patient in inputs.sites if inputs.folds is None or patient in inputs.folds]
    targets = inputs.targets_of(sorted(candidates))
    inputs.targets = list(targets.scores)
    inputs.warnings += targets.warnings
    refused = [target for target in targets.programmes if target.reason]
    with_rna = [] if inputs.expression is None else list(inputs.expression.index.intersection(candidates))
    if (inputs.genes or (required and inputs.gene_sets and not inputs.targets)) and len(with_rna) < MIN_PATIENTS:
        raise InputError(
            f"{inputs.digests['expression']['file']} and the samplesheet share {len(with_rna)} patients with a tumour "
            f"sample, and the benchmark needs {MIN_PATIENTS}. Check their ids, or set --analyses none for features."
        )
    if required and not inputs.targets:
        raise InputError(_nothing_to_score(inputs, examples([_refusal(target) for target in refused], 2)))
    if len(refused) <= MOST_REFUSALS:
        inputs.warnings += [f"Target {_refusal(target)}. It is left out." for target in refused]
    else:
        inputs.warnings.append(
            f"{len(refused)} of {len(targets.programmes)} targets are left out, such as {_refusal(refused[0])}. "
            "cohort/programmes.tsv has each reason."
        )
    if only:
        _leave_out(inputs, {*targets.scores.dropna(how="all").index, *(with_rna if inputs.genes else ())})


def _refusal(target: Programme) -> str:
    return f"'{target.target}': {target.reason}"


def _nothing_to_score(inputs: Inputs, reasons: str) -> str:
    if inputs.expression is None or not inputs.gene_sets:
        return f"--targets: none can be scored ({reasons}). Choose other columns."
    table, gmt = (inputs.digests[name]["file"] for name in ("expression", "programmes"))
    return (
        f"{gmt}: no programme can be scored ({reasons}). {table} names its genes like "
        f"{examples(inputs.expression.columns)}. Give --programmes a GMT file that uses those names, or "
        "--gene_map a table of gene_id and gene_name."
    )


def _leave_out(inputs: Inputs, kept: set[str]) -> None:
    gone = {slide: NO_TARGET for slide, patient in inputs.slides.items() if patient not in kept}
    if gone and len(gone) == len(inputs.slides):
        raise InputError("--only_with_targets: no patient has a target. Leave it out.")
    inputs.leave_out(gone)
    inputs.exclusions += [Exclusion("slide", slide, "cohort", NO_TARGET) for slide in gone]
