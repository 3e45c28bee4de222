"""An embedding against each control, and the adjusted tests of what it adds to them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from pyutils.benchmark.harness import Competitor, by_patients, fewest_trained_on, refusal, summary
from pyutils.benchmark.questions import Question
from pyutils.benchmark.study import Study, rows_of, varies
from pyutils.benchmark.tables import Findings, findings
from pyutils.stats.adjustment import AdjustedRidge, Adjustment, fit_adjustment
from pyutils.stats.correlation import rho
from pyutils.stats.paired import rho_difference, swap_test
from pyutils.stats.ridge import Features
from pyutils.tables.families import GATES
from pyutils.tables.parquet import Row

# How many more patients than control columns a training fold must have.
MIN_FREEDOM = 5


def contrast(first: np.ndarray, second: np.ndarray, target: np.ndarray, study: Study, *, ranked: bool = True) -> Row:
    """Two models' predictions of one target, for the same patients."""
    drawing = {"permutations": study.further.permutations, "seed": study.seed}
    return {
        "n": len(target),
        "rho": rho(first, target, ranked=ranked),
        "rho_against": rho(second, target, ranked=ranked),
        **asdict(rho_difference((first, target), (second, target), seed=study.seed, ranked=ranked)),
        "p": swap_test(first, second, target, ranked=ranked, stop_early=study.has_many_targets, **drawing),
    }


def compare(embedding: Competitor, control: Competitor, study: Study) -> Findings:
    """Both are fitted again on the patients who have both."""
    found = findings()
    for patients, names in by_patients(study, embedding.values, control.values):
        folds = study.folds[patients].to_numpy()
        reason = refusal(folds) and f"only {len(patients)} patients have both"
        if not reason and control.features != "intercept" and not varies(rows_of(control.values, patients)):
            reason = "the control is the same in every patient"
        if reason:
            what = f"{embedding.features} against {control.features}"
            found["skipped"] += [{"target": name, "what": what, "reason": reason} for name in names]
            continue
        models = [competitor.fit(patients, folds) for competitor in (embedding, control)]
        for name in names:
            endpoint = study.endpoint(name, patients)
            ours, theirs = (endpoint.predict(model, folds) for model in models)
            pair = {"target": name, "features": embedding.features, "against": control.features}
            found["comparisons"].append(pair | contrast(ours, theirs, endpoint.response, study, ranked=endpoint.ranked))
    return found


def gates_of(target: str, embedding: Competitor, study: Study) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each gate that has controls of its own, with all of its families and the patients who have them."""
    given: list[str] = []
    usable = study.controls_of(target)
    for gate, families in GATES.items():
        if added := [family for family in families if family in usable]:
            given = [*given, *added]
            yield gate, given, study.patients(target, embedding.values, *(study.controls[family] for family in given))


def adjusted_tests(embedding: Competitor, study: Study) -> Findings:
    """For each gate that has controls of its own: does the embedding predict what they leave unexplained?"""
    groups = defaultdict(list)
    for target in study.targets:
        for gate, given, patients in gates_of(target, embedding, study):
            groups[gate, tuple(given), tuple(patients)].append(target)
    return findings(
        *(
            adjusted_test(embedding, study, gate, list(given), list(patients), names)
            for (gate, given, patients), names in sorted(groups.items(), key=lambda group: group[0][0])
        )
    )


@dataclass(frozen=True)
class Given:
    """The controls of an adjusted test, for some patients."""

    folds: np.ndarray
    numeric: np.ndarray
    sites: np.ndarray | None

    @classmethod
    def of(cls, study: Study, families: Sequence[str], patients: list[str]) -> "Given":
        columns = [rows_of(study.controls[family], patients) for family in families if family != "site"]
        sites = study.sites[patients].to_numpy(str) if "site" in families else None
        return cls(study.folds[patients].to_numpy(), np.hstack([np.empty((len(patients), 0)), *columns]), sites)

    @cached_property
    def whole(self) -> Adjustment:
        return fit_adjustment(self.numeric, self.sites, np.zeros(len(self.folds), bool))

    @property
    def refusal(self) -> str | None:
        if refusal(self.folds) or fewest_trained_on(self.folds) - self.whole.basis.shape[1] < MIN_FREEDOM:
            return f"{len(self.folds)} patients have all of these controls, too few to adjust for them"
        return None

    def question(self, features: Features, components: int | None) -> Question:
        model = AdjustedRidge(features, self.folds, self.numeric, self.sites, components=components)
        return Question(model, self.sites, self.whole.unexplained)


def adjusted_test(
    embedding: Competitor, study: Study, gate: int, families: list[str], patients: list[str], names: list[str]
) -> Findings:
    """One gate for targets that share their patients."""
    cell = {"features": embedding.features, "gate": gate, "given": ", ".join(families), "n": len(patients)}
    given, found = Given.of(study, families, patients), findings()
    if given.refusal:
        found["adjusted"] = [cell | {"target": name, "reason": given.refusal} for name in names]
        return found

    features, model = embedding.arrays(patients), embedding.fit(patients, given.folds)
    plain = {name: study.endpoint(name, patients) for name in names}
    before = {name: (own.predict(model, given.folds), own.response) for name, own in plain.items()}
    endpoints = {name: study.endpoint(name, patients, given.sites) for name in names}
    del model

    question = given.question(features, embedding.components)
    answers, components = (
        question.answers(endpoints, study.further),
        len(patients) // 4 if given.whole.reduced else None,
    )

    def one(name: str) -> Row:
        endpoint, answer = endpoints[name], answers[name]
        after = question.outcome(endpoint.response, len(endpoint.labels))
        fall = rho_difference(before[name], after, seed=study.seed, ranked=endpoint.ranked)
        row = summary(*after, answer.null, seed=study.seed, ranked=endpoint.ranked, statistic=answer.statistic)
        row |= {"fall": fall.difference, "fall_low": fall.ci_low, "fall_high": fall.ci_high, "components": components}
        return cell | row | {"target": name, "null": answer.null}

    with ThreadPoolExecutor(study.threads) as pool:
        found["adjusted"] = list(pool.map(one, names))
    found["adjusted_nulls"] = [row | {"rho": row["null"]} for row in found["adjusted"]]
    return found
