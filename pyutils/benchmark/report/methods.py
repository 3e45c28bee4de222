"""The benchmark's paragraph of the methods."""

from collections.abc import Iterator

from pyutils.benchmark.carriers import RESAMPLES
from pyutils.benchmark.ensemble import DRAWS
from pyutils.benchmark.settings import MANY_TARGETS, BenchmarkOptions, fewest_permutations
from pyutils.benchmark.tables import Findings
from pyutils.display.references import ATLAS, Methods, listed
from pyutils.display.section import Facts
from pyutils.stats.permutation import ENOUGH_HITS, MOST_ROUNDS, OUT_OF_REACH
from pyutils.tables.families import FAMILIES
from pyutils.tables.parquet import Row

MOST_NAMED = 10


def describe(found: Row, facts: Facts, methods: Methods) -> Iterator[str]:
    options = facts.settings(BenchmarkOptions)
    if found["tables"]["applied_scores"] or found["tables"]["applied_genes"]:
        yield (
            "Ridge models saved from another cohort were applied with no refitting, and scored by Spearman's ρ with a "
            f"bootstrap interval and {options.permutations:,} permutations."
        )
    if not found["targets"] and not found["tables"]["genes"]:
        return
    yield f"The benchmark follows {methods.cite(ATLAS)}."
    yield from _targets(facts)
    if found["audited"]:
        yield (
            "Another model's predictions were taken to be held out, and were scored as they were, against "
            f"{options.permutations:,} permutations of the target. What follows was used for the controls."
        )
    folds, are_given = facts.folds, facts.parameters["fold_file"]
    reduced = f", reduction to {options.pca_components} principal components" if options.pca_components else ""
    yield (
        f"Targets were predicted by ridge regression in {folds} {'given' if are_given else 'random'} folds by "
        f"patient, with imputation, standardisation{reduced} and the leave-one-out choice of penalty inside each "
        "training fold. The score was Spearman's ρ over all out-of-fold predictions, with a 95% bootstrap interval "
        f"over patients. It was tested against {options.permutations:,} permutations of the target, each refitted in "
        "full, with Holm's correction and with false discovery rates by Benjamini and Hochberg's method."
    )
    if found["further_permutations"] < options.permutations:
        further = found["further_permutations"]
        yield f"Controls, comparisons and held-out sites had {further:,} permutations."
    if len(found["targets"]) > MANY_TARGETS:
        yield (
            "Continuous targets were tested on their normal scores, against one shared null, and a test was "
            f"stopped once {ENOUGH_HITS} permutations had reached its score (Besag and Clifford's rule)."
        )
    yield from _model(found["tables"], facts, audited=found["audited"])
    yield from _other_endpoints(found["tables"])
    scores = [row for row in found["tables"]["scores"] if row["rho"] is not None]
    if controls := sorted({row["features"] for row in scores if row["role"] == "control"} - {"intercept"}):
        named = [FAMILIES[name].words for name in controls]
        yield f"The same procedure was run on these controls: {listed(named)}."
    if any(row["rho"] is not None for row in found["tables"]["adjusted"]):
        yield (
            "Whether the model adds to the controls was tested by regressing them out inside each training fold, "
            "with Freedman and Lane's permutation of residuals. Controls were said to explain a signal only if they "
            "predicted the target, and either lowered the model's score or came close to it."
        )
    if known := list(dict.fromkeys(name for row in found["tables"]["known"] for name in row["known"])):
        yield f"What was already known ({listed(known)}) was among those controls, for the patients who had all of it."
    if ceilings := found["tables"]["ceilings"]:
        yield (
            "To allow for error in the composition and cell controls, the score was tested by bootstrap against theirs "
            "divided by the embedding's correlation with their prediction, which was capped at the square root of "
            f"their reliability ({min(row['reliability'] for row in ceilings):.2f})."
        )
    if found["tables"]["carriers"]:
        yield (
            "The covariance of predictions and target was split into a part between sites and, within sites, a part "
            "for each control column: its coefficient times its covariance with the predictions, averaged over "
            f"{RESAMPLES} "
            "resamples of the patients, in each of which columns were chosen by forward selection (extended BIC)."
        )
    if found["attention"]:
        yield (
            "Gated attention pooling (ABMIL) was trained in the same folds, with a sixth of each training fold kept "
            "aside to stop it early. It was not tested by permutation."
        )
    if any(row["split"] == "site" for row in scores):
        yield "Scores were repeated with whole sites held out."


def _model(tables: Findings, facts: Facts, *, audited: bool) -> Iterator[str]:
    if not tables["verdicts"]:
        return
    encoders, options = tables["verdicts"][0]["encoders"], facts.settings(BenchmarkOptions)
    permutations, fewest = options.permutations, fewest_permutations(len(tables["verdicts"]))
    over = [f"the encoders ({listed(encoders)})"] * (len(encoders) > 1)
    over += [f"up to {max(DRAWS, options.repeats)} draws of folds"] * (not facts.parameters["fold_file"])
    if not audited:
        averaged = f", averaged over {listed(over)}" if over else ""
        yield f"The verdict was about one model for each target: those predictions without their intercepts{averaged}."
    yield (
        f"Its tests had Holm's correction over the targets. Each stopped once {ENOUGH_HITS} permutations had reached "
        f"its score, or after {min(permutations, fewest):,} if its score was {OUT_OF_REACH} standard deviations above "
        f"their mean, and had at most {min(permutations, MOST_ROUNDS * fewest):,}."
    )


def _targets(facts: Facts) -> Iterator[str]:
    if programmes := list(facts.programmes):
        which = listed(programmes) if len(programmes) <= MOST_NAMED else f"{len(programmes)} in all"
        share = facts.parameters["min_gene_share"]
        yield f"Each gene programme ({which}) was scored as the mean z-score of its genes."
        yield f"At least {share:.0%} of them had to be measured."
    if columns := list(facts.columns):
        which = listed(columns) if len(columns) <= MOST_NAMED else f"{len(columns)} columns"
        yield f"The clinical targets were {which}."
    if mutations := facts.mutations:
        yield (
            f"For mutations in {len(mutations)} gene{'s' * (len(mutations) > 1)}, patients with a variant that changes "
            "the protein were compared with the other sequenced patients."
        )


def _other_endpoints(tables: Findings) -> Iterator[str]:
    kinds = {row.get("kind") for row in tables["scores"]}
    if "classes" in kinds:
        yield (
            "Several classes were predicted as indicator columns with one penalty, scored by the one-against-rest "
            "AUCs weighted by the classes' sizes, and tested on their plain mean by permuting within sites."
        )
    if "survival" in kinds:
        yield (
            "Survival was predicted through its martingale residuals, scored by Harrell's C-index and by Pearson's "
            "r, and tested by flipping the residuals' signs."
        )
    if compared := [row for row in tables["survival"] if row["covariates"]]:
        covariates = listed(compared[0]["covariates"])
        yield f"A Cox model of {covariates} was cross-validated without and with the slides' risk score."
    if draws := [row["permutations"] for row in tables["gene_tests"] if row["permutations"]]:
        genes = len({row["gene"] for row in tables["genes"] if row["rho"] is not None})
        yield (
            f"Each of {genes:,} genes was predicted on its normal scores, plainly and given the controls, against "
            f"a shared null of {draws[0]:,} permutations, at a false discovery rate of 5% over genes and encoders."
        )
