"""The benchmark's paragraph of the methods."""

from collections.abc import Iterator, Sequence

from pyutils.benchmark.report.view import Benchmark, Source
from pyutils.benchmark.tables import BenchmarkTables
from pyutils.display.references import ATLAS, Methods, listed
from pyutils.display.section import Facts
from pyutils.explain.measurements import RESAMPLES
from pyutils.predict.ensemble import DRAWS
from pyutils.predict.settings import MANY_TARGETS, BenchmarkOptions, fewest_permutations
from pyutils.predict.teacher import TEACHERS_SHARE
from pyutils.stats.permutation import ENOUGH_HITS, MOST_ROUNDS, OUT_OF_REACH
from pyutils.tables.families import FAMILIES

MOST_NAMED = 10


def describe(benchmark: Benchmark, facts: Facts, methods: Methods) -> Iterator[str]:
    options, tables = facts.settings(BenchmarkOptions), benchmark.tables
    if benchmark.applied:
        yield (
            "Ridge models saved from another cohort were applied with no refitting, and scored on the patients whom "
            f"they were not fitted on, with a bootstrap interval and {options.permutations:,} permutations."
        )
    if not tables.scores and not len(tables.genes):
        return
    yield f"The benchmark follows {methods.cite(ATLAS)}."
    yield from _targets(facts)
    if benchmark.audited:
        yield (
            "Another model's predictions were taken to be held out, and were scored as they were, against "
            f"{options.permutations:,} permutations of the target."
        )
    if benchmark.source is not Source.FITTED:
        yield "Only the controls were fitted here, as follows."
    folds, are_given = facts.folds, facts.parameters["fold_file"]
    reduced = f", reduction to {options.pca_components} principal components" if options.pca_components else ""
    yield (
        f"Targets were predicted by ridge regression in {folds} {'given' if are_given else 'random'} folds by "
        f"patient, with imputation, standardisation{reduced} and the leave-one-out choice of penalty inside each "
        "training fold. The score was Spearman's ρ over all out-of-fold predictions, with a 95% bootstrap interval "
        f"over patients. It was tested against {options.permutations:,} permutations of the target, each refitted in "
        "full, with Holm's correction and with false discovery rates by Benjamini and Hochberg's method."
    )
    has_many = len(benchmark.targets) > MANY_TARGETS
    yield (
        f"Controls, comparisons and held-out sites had up to {benchmark.further_permutations:,} permutations. "
        f"{'Any test' if has_many else 'A test of a control, or on held-out sites,'} was stopped once {ENOUGH_HITS} "
        "permutations had reached its score (Besag and Clifford's rule)."
    )
    if has_many:
        yield "Continuous targets were tested on their normal scores, against one shared null."
    yield from _model(benchmark, facts)
    yield from describe_outputs(benchmark)
    yield from _other_endpoints(tables)
    scores = [row for row in tables.scores if row.measures]
    if controls := sorted({row.features for row in scores if row.role == "control"} - {"intercept"}):
        named = [FAMILIES[name].words for name in controls]
        yield f"The same procedure was run on these controls: {listed(named)}."
    if any(row.rho for row in tables.adjusted):
        yield (
            "Whether the model adds to the controls was tested by regressing them out inside each training fold, "
            "with Freedman and Lane's permutation of residuals. Controls were said to explain a signal only if they "
            "predicted the target, and either lowered the model's score or came close to it."
        )
    if known := list(dict.fromkeys(name for row in tables.known for name in row.known)):
        yield f"What was already known ({listed(known)}) was among those controls, for the patients who had all of it."
    if ceilings := tables.ceilings:
        yield (
            "To allow for error in the composition and cell controls, the score was tested by bootstrap against theirs "
            "divided by the embedding's correlation with their prediction, which was capped at the square root of "
            f"their reliability ({min(row.reliability for row in ceilings):.2f})."
        )
    if tables.carriers:
        yield (
            "The covariance of predictions and target was split into a part between sites and, within sites, a part "
            "for each control column: its coefficient times its covariance with the predictions, averaged over "
            f"{RESAMPLES} resamples of the patients, in each of which columns were chosen by forward selection "
            "(extended BIC)."
        )
    if benchmark.attention:
        yield (
            "Gated attention pooling (ABMIL) was trained in the same folds, with a sixth of each training fold kept "
            "aside to stop it early. It was not tested by permutation."
        )
    if any(row.cell.split == "site" for row in scores):
        yield "Scores were repeated with whole sites held out."


def _model(benchmark: Benchmark, facts: Facts) -> Iterator[str]:
    if not (tables := benchmark.tables).verdicts:
        return
    encoders, options = list(tables.verdicts[0].encoders or ()), facts.settings(BenchmarkOptions)
    permutations, fewest = options.permutations, fewest_permutations(len(tables.verdicts))
    over = [f"the encoders ({listed(encoders)})"] * (len(encoders) > 1)
    over += [f"up to {max(DRAWS, options.repeats)} draws of folds"] * (not facts.parameters["fold_file"])
    if benchmark.source is Source.FITTED:
        averaged = f", averaged over {listed(over)}" if over else ""
        yield f"The verdict was about one model for each target: those predictions without their intercepts{averaged}."
    if taught := benchmark.taught:
        yield (
            f"RNA was used in training for {_some(taught, 'targets')}. In each training fold, the slides' model "
            f"learned a blend of the label ({1 - TEACHERS_SHARE:.0%}) and of its leave-one-out prediction from that "
            f"fold's RNA ({TEACHERS_SHARE:.0%}). No test patient's RNA was used, and a new patient needs none."
        )
    yield (
        f"The verdict's tests had Holm's correction over the targets. Each stopped once {ENOUGH_HITS} permutations "
        f"had reached its score, or after {min(permutations, fewest):,} if its score was {OUT_OF_REACH} standard "
        f"deviations above their mean, and had at most {min(permutations, MOST_ROUNDS * fewest):,}."
    )


def describe_outputs(benchmark: Benchmark) -> Iterator[str]:
    """How probabilities and thresholds were fixed."""
    if not (calibrated := benchmark.tables.calibration):
        return
    if benchmark.audited:
        yield "The given scores were taken as probabilities, with no recalibration, and the likeliest class was called."
        return
    if any(row.class_ for row in calibrated):
        yield (
            "Probabilities came from a logistic regression on the training patients' out-of-fold scores. The class "
            "that was called was the one whose probability was highest relative to its share of those patients."
        )
    if any(row.horizon for row in calibrated):
        yield (
            "Risks by the median event time came from a Cox model of the training patients' out-of-fold scores, and "
            "risk groups were cut at the thirds of those patients."
        )
    yield (
        "All of that was fixed in the training cohort, and not changed for this one."
        if benchmark.applied
        else "For each fold, that was fitted to the other folds' patients."
    )


def _some(names: Sequence[str], noun: str) -> str:
    return listed(list(names)) if len(names) <= MOST_NAMED else f"{len(names)} {noun}"


def _targets(facts: Facts) -> Iterator[str]:
    if facts.programmes:
        yield f"Each gene programme ({_some(facts.programmes, 'in all')}) was scored as the mean z-score of its genes."
        yield f"At least {facts.parameters['min_gene_share']:.0%} of them had to be measured."
    if facts.columns:
        yield f"The clinical targets were {_some(facts.columns, 'columns')}."
    if mutations := facts.mutations:
        yield (
            f"For mutations in {len(mutations)} gene{'s' * (len(mutations) > 1)}, patients with a variant that changes "
            "the protein were compared with the other sequenced patients."
        )


def _other_endpoints(tables: BenchmarkTables) -> Iterator[str]:
    kinds = {row.kind for row in tables.scores}
    if "classes" in kinds:
        yield (
            "Several classes were predicted as indicator columns with one penalty, scored by the one-against-rest "
            "AUCs weighted by the classes' sizes, and tested on that weighted AUC by permuting within sites."
        )
    if "survival" in kinds:
        yield (
            "Survival was predicted through its martingale residuals, scored by Harrell's C-index and by Pearson's "
            "r, and tested by flipping the residuals' signs."
        )
    if compared := [row for row in tables.survival if row.covariates]:
        covariates = listed(list(compared[0].covariates or ()))
        yield f"A Cox model of {covariates} was cross-validated without and with the slides' risk score."
    if any(row.hazard_ratio for row in tables.hazard_ratios):
        yield "Hazard ratios are for one standard deviation of the risk score, from Cox models."
    if draws := [row.permutations for row in tables.gene_tests if row.permutations]:
        genes = tables.genes.dropna(subset="rho")["gene"].nunique()
        yield (
            f"Each of {genes:,} genes was predicted on its normal scores, plainly and given the controls, against "
            f"a shared null of {draws[0]:,} permutations, at a false discovery rate of 5% over genes and encoders."
        )
