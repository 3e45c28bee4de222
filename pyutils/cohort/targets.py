"""The targets. A programme's score is the mean of its genes' z-scores across patients."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pyutils.cohort.degenerate import FEWEST_DIFFERENT, WILD_REASON, dominated, too_alike, wild_values
from pyutils.cohort.options import TargetOptions
from pyutils.readers.expression import ENTREZ_SUFFIX
from pyutils.tables.results import Exclusion, Programme
from pyutils.task.errors import examples

MIN_PATIENTS, MIN_EVENTS = 10, 10
# The share of a programme's genes that must be measured, unless the user sets another.
GENE_SHARE = TargetOptions.min_gene_share


@dataclass(frozen=True)
class Targets:
    scores: pd.DataFrame  # (patients, targets), NaN where a patient has too few of the genes
    programmes: list[Programme]
    exclusions: list[Exclusion]
    warnings: list[str] = field(default_factory=list)


def cohort_targets(
    patients: Sequence[str],
    expression: pd.DataFrame | None,
    gene_sets: Mapping[str, Sequence[str]],
    columns: pd.DataFrame | None,
    *,
    classes: Mapping[str, Sequence[str]] | None = None,
    events: pd.DataFrame | None = None,
    gene_share: float = GENE_SHARE,
) -> Targets:
    """The programmes and the columns that can be scored on these patients. Those in `events` are times."""
    scored, warnings = Targets(pd.DataFrame(), [], []), []
    several = {name: levels for name, levels in (classes or {}).items() if len(levels) > 2}
    events = pd.DataFrame(index=patients) if events is None else events.reindex(patients)
    if expression is not None:
        scored = programme_scores(expression[expression.index.isin(patients)], gene_sets, gene_share=gene_share)
    scores, programmes, exclusions = scored.scores.reindex(patients), scored.programmes, scored.exclusions
    if expression is not None and gene_sets:
        absent = sorted(set(patients) - set(expression.index))
        exclusions += [Exclusion("patient", patient, "programmes", "no tumour expression") for patient in absent]
    for name, values in () if columns is None else columns.reindex(patients).items():
        absent = values.index[values.isna()]
        if name in several and (rare := values.map(values.value_counts()) < FEWEST_DIFFERENT).any():
            why = f"fewer than {FEWEST_DIFFERENT} patients are in their class"
            exclusions.extend(Exclusion("patient", patient, name, why) for patient in values.index[rare])
            listed = examples([several[name][int(code)] for code in sorted(set(values[rare]))])
            warnings.append(f"Target '{name}': patients of class {listed} are left out, because {why}.")
            values = values.mask(rare)
        refusal = _refusal(values if name in several else values.mask(wild_values(values, codes_only=name in events)))
        if not refusal and name in events and (count := int(events[name].sum())) < MIN_EVENTS:
            refusal = f"only {count} patients had the event; {MIN_EVENTS} are needed"
        programmes.append(Programme(target=name, included=not refusal, reason=refusal))
        if refusal:
            exclusions.append(Exclusion("target", name, "benchmark", refusal))
        else:
            scores[name] = values
            exclusions.extend(Exclusion("patient", p, name, "no value") for p in absent)
    for name in scores.columns.difference(list(several), sort=False):
        # Only the order of times is modelled, so a long survivor cannot spoil a fit.
        if len(wild := scores[name][wild_values(scores[name], codes_only=name in events)]):
            scores.loc[wild.index, name] = np.nan
            exclusions.extend(Exclusion("value", patient, name, WILD_REASON) for patient in wild.index)
            listed = examples([f"{value:g} of {patient}" for patient, value in wild.items()], 5)
            warnings.append(
                f"Target '{name}': {listed}: left out, because {WILD_REASON}. Correct it, or if it is real, give the "
                "target on a log scale."
            )
        if name not in events and dominated(scores[name]):
            warnings.append(
                f"Target '{name}': a few patients make up most of its variance, and will steer its models. "
                "Consider giving it on a log scale."
            )
    return Targets(scores, programmes, exclusions, warnings)


def programme_scores(
    expression: pd.DataFrame, gene_sets: Mapping[str, Sequence[str]], *, gene_share: float = GENE_SHARE
) -> Targets:
    """Score `(patients, genes)` log expression. A programme, and each patient in it, needs that share of its genes."""
    values = expression.to_numpy()
    columns = gene_columns(list(expression.columns))
    scores, programmes, exclusions = {}, [], []
    for target, genes in sorted(gene_sets.items()):
        standardised = {}
        for gene in sorted(genes):
            candidates = [values[:, at] for at in columns.get(gene.upper(), [])]
            usable = [column for column in candidates if len(np.unique(column[~np.isnan(column)])) > 1]
            if not usable:
                reason = "does not vary among the patients" if candidates else "not in the expression table"
                exclusions.append(Exclusion("gene", gene, target, reason))
                continue
            if len(usable) > 1:
                reason = f"measured {len(usable)} times; all but the most highly expressed are left out"
                exclusions.append(Exclusion("gene", gene, target, reason))
            column = max(usable, key=lambda column: (np.nanmean(column), np.nanstd(column)))
            standardised[gene] = (column - np.nanmean(column)) / np.nanstd(column)

        z = pd.DataFrame(standardised, index=expression.index)
        needed = max(1, math.ceil(round(gene_share * len(genes), 9)))
        score = z.mean(axis=1).where(z.count(axis=1) >= needed)
        refusal = _refusal(score)
        if len(standardised) < needed:
            refusal = (
                f"only {len(standardised)} of its {len(genes)} genes are in the expression table and vary; "
                f"--min_gene_share asks for {needed}"
            )
        missing = sorted(set(genes) - set(standardised))
        programmes.append(
            Programme(target=target, included=not refusal, reason=refusal, found=list(standardised), missing=missing)
        )
        if refusal:
            exclusions.append(Exclusion("programme", target, "benchmark", refusal))
            continue
        scores[target] = score
        reason = f"under {gene_share:.0%} of the programme's genes have a value"
        exclusions += [Exclusion("patient", patient, target, reason) for patient in score.index[score.isna()]]
    return Targets(pd.DataFrame(scores, index=expression.index), programmes, exclusions)


def gene_columns(names: list[str]) -> dict[str, list[int]]:
    """Columns by upper-case name, and by symbol for `ESR1_2099` and `ESR1|2099` where no column has that very name."""
    exact, symbols = defaultdict(list), defaultdict(list)
    for at, name in enumerate(names):
        exact[name.upper()].append(at)
        symbols[ENTREZ_SUFFIX.sub("", name).upper()].append(at)
    return {**symbols, **exact}


def _refusal(score: pd.Series) -> str | None:
    if score.count() < MIN_PATIENTS:
        return f"only {score.count()} patients have a score; {MIN_PATIENTS} are needed"
    if score.std() <= 1e-12 * max(1, score.abs().max()):
        return "its score is the same in every patient"
    return too_alike(score)
