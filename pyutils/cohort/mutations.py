"""Mutations as targets of two classes. A patient who was not sequenced has no value."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyutils.cohort.patient_tables import check_ids
from pyutils.cohort.samples import tumour_samples
from pyutils.readers.barcodes import patient_of
from pyutils.readers.mutations import Calls
from pyutils.readers.panels import Panels
from pyutils.tables.names import MUTATION
from pyutils.tables.results import Exclusion
from pyutils.task.errors import InputError, examples

# Unless genes are named: at most this many of those that are mutated most often, each in enough patients.
MOST_GENES, FEWEST_MUTATED = 20, 10


@dataclass
class Mutations:
    values: pd.DataFrame  # (patients, targets): 1 for mutated, 0 for wild type
    exclusions: list[Exclusion]
    warnings: list[str]


def mutation_targets(
    calls: Calls,
    patients: Collection[str],
    *,
    genes: Sequence[str],
    owners: Mapping[str, str],
    file: str,
    panels: Panels | None = None,
) -> Mutations:
    """A patient is mutated if any of their tumour samples is. `owners` has the patients of samples with other ids."""
    panels = panels or Panels()
    samples, excluded = tumour_samples(
        pd.DataFrame(index=sorted({*calls.sequenced, *panels.of_sample})), scope="mutations"
    )
    owner = {
        sample: sample if sample in patients else owners.get(sample, patient_of(sample)) for sample in samples.index
    }
    check_ids(file, owner.values(), patients)
    stray = "its id is no patient of the samplesheet, and no SAMPLE_ID of the clinical table"
    excluded += [Exclusion("sample", sample, "mutations", stray) for sample in owner if owner[sample] not in patients]
    owner = {sample: patient for sample, patient in owner.items() if patient in patients}

    def whose(samples: Collection[str]) -> list[str]:
        return sorted({owner[sample] for sample in samples if sample in owner})

    panel_of = {sample: panel for sample, patient in owner.items() if (panel := panels.of(sample, patient))}
    values, uncovered = {}, {}
    for gene in dict.fromkeys(map(str.upper, genes)) or _commonest(calls, whose, file):
        if gene in calls.unreadable:
            raise InputError(calls.unreadable[gene])
        column, covering = pd.Series(np.nan, whose(owner)), _covering(panels, panel_of, gene, calls)
        off_panel = {sample for sample, panel in panel_of.items() if panel not in covering}
        # A gene that the file never names may not have been looked at.
        if gene in calls.mutated:
            column[whose(owner.keys() - calls.unknown[gene] - off_panel)] = 0
            column[whose(calls.mutated[gene])] = 1
            uncovered[gene] = [patient for patient in whose(off_panel) if np.isnan(column[patient])]
        values[MUTATION.format(gene)] = column
    warnings = []
    why = "their gene panel is not known to cover it"
    excluded += [
        Exclusion("patient", p, MUTATION.format(gene), why) for gene, lacking in uncovered.items() for p in lacking
    ]
    if counts := [f"{len(lacking)} for {gene}" for gene, lacking in uncovered.items() if lacking]:
        warnings.append(f"{file}: some patients have no value for a gene, because {why}: {examples(counts)}.")
    if calls.odd_classes:
        warnings.append(
            f"{file}: it is not known whether variants of class {examples(sorted(calls.odd_classes))} change the "
            "protein. A patient who has only those in a gene has no value for it."
        )
    if failed := calls.failed_filters:
        warnings.append(
            f"{file}: {failed.total():,} variants did not pass their FILTER ({examples(sorted(failed))}), and do not "
            "count as mutations. To count them, remove that column."
        )
    if calls.empty_files:
        warnings.append(
            f"{file}: these files have no variant, and so name no sample: {examples(calls.empty_files)}. Their "
            "patients count as not sequenced."
        )
    if calls.by_variants and (absent := sorted(set(patients) - set(owner.values()))):
        warnings.append(
            f"{file}: {len(absent)} patients have no row, and count as not sequenced: {examples(absent)}. If they "
            "were, list every sequenced sample in a first line that starts with '#sequenced_samples:'."
        )
    return Mutations(pd.DataFrame(values), excluded, warnings)


def _covering(panels: Panels, panel_of: Mapping[str, str], gene: str, calls: Calls) -> set[str]:
    """The panels that list the gene. One whose genes are not given covers those in which it found a variant."""
    with_variant = {panel_of[sample] for sample in calls.mutated.get(gene, ()) if sample in panel_of}
    return with_variant - panels.genes.keys() | {panel for panel, genes in panels.genes.items() if gene in genes}


def _commonest(calls: Calls, whose: Callable[[Collection[str]], list[str]], file: str) -> list[str]:
    counts = {gene: len(whose(samples)) for gene, samples in calls.mutated.items()}
    if not (common := sorted((-count, gene) for gene, count in counts.items() if count >= FEWEST_MUTATED)):
        raise InputError(
            *list(calls.unreadable.values())[:1],
            f"{file}: no gene is mutated in {FEWEST_MUTATED} of the patients. Name some in --mutated_genes.",
        )
    return [gene for _, gene in common[:MOST_GENES]]
