"""One model against another, on the patients who have both."""

from collections.abc import Iterator, Sequence

from pyutils.benchmark.tables import BenchmarkTables, Comparison
from pyutils.predict.competitor import Competitor, by_patients, refusal
from pyutils.predict.predictions import Predictions
from pyutils.predict.study import Study, rows_of, varies
from pyutils.stats.correlation import rho
from pyutils.stats.paired import rho_difference, swap_test
from pyutils.verdict.scores import Significance, gain
from pyutils.verdict.tables import Skipped


def contrast(ours: Predictions, theirs: Predictions, study: Study, *, with_gain: bool = False) -> Comparison:
    """Two models' predictions of one target, for the patients who have both."""
    patients = list(ours.values.index.intersection(theirs.values.index))
    (endpoint, first), (_, second) = ours.among(patients, study), theirs.among(patients, study)
    truth, ranked, permutations = endpoint.response, endpoint.ranked, study.further.permutations
    p = swap_test(
        first,
        second,
        truth,
        ranked=ranked,
        stop_early=study.has_many_targets,
        permutations=permutations,
        seed=study.seed,
    )
    return Comparison(
        ours.target,
        ours.features,
        against=theirs.features,
        n=len(patients),
        rho=rho(first, truth, ranked=ranked),
        rho_against=rho(second, truth, ranked=ranked),
        difference=rho_difference(first, second, truth, seed=study.seed, ranked=ranked),
        test=Significance(p, p_at_floor=p == 1 / (1 + permutations)),
        gain=gain(endpoint, first, second, seed=study.seed) if with_gain else None,
    )


def in_folds(
    competitor: Competitor, targets: Sequence[str], patients: list[str], study: Study
) -> Iterator[Predictions]:
    """As the harness predicts them."""
    model = competitor.fit(patients, folds := study.folds[patients].to_numpy(), study.threads)
    for target in targets:
        endpoint = study.endpoint(target, patients)
        yield Predictions.of(target, competitor.features, patients, endpoint, endpoint.predict(model, folds))


def compare(embedding: Competitor, control: Competitor, study: Study) -> BenchmarkTables:
    """Both are fitted again on the patients who have both."""
    comparisons, skipped = list[Comparison](), list[Skipped]()
    for patients, targets in by_patients(study, embedding.values, control.values):
        reason = refusal(study.folds[patients].to_numpy()) and f"only {len(patients)} patients have both"
        if not reason and control.features != "intercept" and not varies(rows_of(control.values, patients)):
            reason = "the control is the same in every patient"
        if reason:
            skipped += [Skipped(f"{embedding.features} against {control.features}", reason, name) for name in targets]
            continue
        pairs = zip(*(in_folds(each, targets, patients, study) for each in (embedding, control)), strict=True)
        comparisons += [contrast(ours, theirs, study) for ours, theirs in pairs]
    return BenchmarkTables(comparisons=comparisons, skipped=skipped)
