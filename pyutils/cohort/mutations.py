"""Mutations as targets of two classes. A patient who was not sequenced has no value."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pyutils.cohort.patient_tables import check_ids
from pyutils.cohort.samples import Exclusion, tumour_samples
from pyutils.tables.barcodes import patient_of
from pyutils.tables.mutations import Calls
from pyutils.tables.names import MUTATION
from pyutils.task.errors import InputError, examples

# Unless genes are named: at most this many of those that are mutated most often, each in enough patients.
MOST_GENES, FEWEST_MUTATED = 20, 10


@dataclass
class Mutations:
    values: pd.DataFrame  # (patients, targets): 1 for mutated, 0 for wild type
    exclusions: list[Exclusion] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def mutation_targets(
    calls: Calls, patients: Collection[str], *, genes: Sequence[str], owners: Mapping[str, str], file: str
) -> Mutations:
    """A patient is mutated if any of their tumour samples is. `owners` has the patients of samples with other ids."""
    samples, excluded = tumour_samples(pd.DataFrame(index=sorted(calls.sequenced)), scope="mutations")
    owner = {
        sample: sample if sample in patients else owners.get(sample, patient_of(sample)) for sample in samples.index
    }
    check_ids(file, owner.values(), patients)
    stray = "its id is no patient of the samplesheet, and no SAMPLE_ID of the clinical table"
    excluded += [Exclusion("sample", sample, "mutations", stray) for sample in owner if owner[sample] not in patients]
    owner = {sample: patient for sample, patient in owner.items() if patient in patients}

    def whose(samples: Collection[str]) -> list[str]:
        return sorted({owner[sample] for sample in samples if sample in owner})

    values = {}
    for gene in dict.fromkeys(map(str.upper, genes)) or _commonest(
        {g: whose(own) for g, own in calls.mutated.items()}, file
    ):
        column = pd.Series(np.nan, whose(owner))
        # A gene that the file never names may not have been looked at.
        if gene in calls.mutated:
            column[whose(owner.keys() - calls.unknown[gene])] = 0
            column[whose(calls.mutated[gene])] = 1
        values[MUTATION.format(gene)] = column
    found = Mutations(pd.DataFrame(values), excluded)
    if calls.odd_classes:
        found.warnings.append(
            f"{file}: it is not known whether variants of class {examples(sorted(calls.odd_classes))} change the "
            "protein. A patient who has only those in a gene has no value for it."
        )
    if failed := calls.failed_filters:
        found.warnings.append(
            f"{file}: {failed.total():,} variants did not pass their FILTER ({examples(sorted(failed))}), and do not "
            "count as mutations. To count them, remove that column."
        )
    if calls.empty_files:
        found.warnings.append(
            f"{file}: these files have no variant, and so name no sample: {examples(calls.empty_files)}. Their "
            "patients count as not sequenced."
        )
    if calls.by_variants and (absent := sorted(set(patients) - set(owner.values()))):
        found.warnings.append(
            f"{file}: {len(absent)} patients have no row, and count as not sequenced: {examples(absent)}. If they "
            "were, list every sequenced sample in a first line that starts with '#sequenced_samples:'."
        )
    return found


def _commonest(mutated: Mapping[str, Sequence[str]], file: str) -> list[str]:
    common = sorted((-len(own), gene) for gene, own in mutated.items() if len(own) >= FEWEST_MUTATED)
    if not common:
        raise InputError(
            f"{file}: no gene is mutated in {FEWEST_MUTATED} of the patients. Name some in --mutated_genes."
        )
    return [gene for _, gene in common[:MOST_GENES]]
