"""What each gate's controls leave of a signal, how much they take away, and how well they predict on their own."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from pyutils.benchmark.ceiling import Ceiling
from pyutils.benchmark.endpoints import Endpoint
from pyutils.benchmark.ensemble import Ensemble
from pyutils.benchmark.given import Given, gates_of
from pyutils.benchmark.harness import Competitor, tested
from pyutils.benchmark.questions import Question
from pyutils.benchmark.study import Study, rows_of
from pyutils.benchmark.tables import Findings, findings
from pyutils.stats.bootstrap import percentile_interval, resample_counts, resampled_columns
from pyutils.stats.paired import Difference, widened
from pyutils.stats.ridge import decompose, fit_scaling
from pyutils.tables.families import GATES, Gate
from pyutils.tables.parquet import Row

# A measurement is distinct if the others leave this share of its variance unexplained.
DISTINCT = 0.05
# The score of tissues and cells is the noisiest part of the ceiling, and the cheapest to draw again.
MORE_DRAWS = 3


def by_gates(model: Ensemble, study: Study) -> Iterator[list[str]]:
    """The targets, in groups that have the same controls and patients at every gate, and so share their fits."""
    groups: dict[str, list[str]] = {}
    for target in study.targets:
        gates = list(gates_of(target, model.covered, study))
        groups.setdefault(repr([study.patients(target, model.covered), gates]), []).append(target)
    return iter(groups.values())


def through_gates(model: Ensemble, study: Study, targets: Sequence[str]) -> Findings:
    """The tables `adjusted` and `ceilings`, for one group of `by_gates`."""
    parts, earlier = [], list[str]()
    for gate, families, patients in gates_of(targets[0], model.covered, study):
        parts.append(at_gate(model, gate, Given(study, earlier, patients), Given(study, families, patients), targets))
        earlier = families
    return findings(*parts)


def at_gate(model: Ensemble, gate: Gate, earlier: Given, given: Given, targets: Sequence[str]) -> Findings:
    """Everything is fitted again on the gate's own patients, so that losing some of them is never taken for a fall."""
    study, patients, found = given.study, given.patients, findings()
    cell = {"features": model.name, "gate": gate, "given": ", ".join(given.families), "n": len(patients)}
    if given.refusal:
        found["adjusted"] = [cell | {"target": target, "reason": given.refusal} for target in targets]
        return found
    counts = np.vstack([np.ones(len(patients)), resample_counts(len(patients), seed=study.seed)])
    endpoints = {target: study.endpoint(target, patients, earlier.sites) for target in targets}
    columns = np.hstack([rows_of(study.controls[name], patients) for name in given.families if name in GATES[gate]])
    controls = Competitor("controls", pd.DataFrame(columns, patients), "control")

    draws = model.draws(study, patients) * (MORE_DRAWS if gate is Gate.COMPOSITION else 1)
    rival = earlier.question([controls], draws=draws)
    alone = {target: _best_scores(rival, endpoint, counts) for target, endpoint in endpoints.items()}
    before = {target: _scores(model.question(earlier), endpoint, counts) for target, endpoint in endpoints.items()}
    if gate is Gate.COMPOSITION:
        cell["measurements"] = _distinct(columns)
        ceiling = Ceiling(model, earlier, columns, counts, _reliability(given))
        found["ceilings"] = [
            cell | {"target": target} | ceiling.test(endpoint, before[target], alone[target])
            for target, endpoint in endpoints.items()
        ]

    question = model.question(given)
    endpoints = {target: study.endpoint(target, patients, given.sites) for target in targets}
    answers = question.answers(endpoints, study)
    cell["components"] = len(patients) // 4 if given.whole.reduced else None

    def one(target: str) -> Row:
        left = _scores(question, endpoints[target], counts).mean(axis=1)
        slides = before[target].mean(axis=1)
        fall, controls = _widened(slides - left), _widened(alone[target].mean(axis=1))
        low, high = percentile_interval(left[1:])
        return (
            cell
            | tested(answers[target].statistic, answers[target].null)
            | {"target": target, "rho": left[0], "ci_low": low, "ci_high": high, "rho_before": slides[0]}
            | {"fall": fall.difference, "fall_low": fall.ci_low, "fall_high": fall.ci_high}
            | {"controls": controls.difference, "controls_low": controls.ci_low, "controls_high": controls.ci_high}
        )

    with ThreadPoolExecutor(study.threads) as pool:
        found["adjusted"] = list(pool.map(one, targets))
    found["adjusted_nulls"] = [cell | {"target": target, "rho": answer.null} for target, answer in answers.items()]
    return found


def _scores(question: Question, endpoint: Endpoint, counts: np.ndarray) -> np.ndarray:
    """`(1 + resamples, columns)`."""
    predicted, truth = endpoint.as_scored(*question.held_out(endpoint))
    return resampled_columns(predicted, truth, counts)


def _best_scores(question: Question, endpoint: Endpoint, counts: np.ndarray) -> np.ndarray:
    """The same for controls, by their predictions' ranks or values, whichever does them more justice.

    Patients of one grade or hospital get nearly one prediction, a little lower for those whose own value is high.
    Ranks would blow that up.
    """
    predicted, left = question.held_out(endpoint)
    ranks, truth = endpoint.as_scored(predicted, left)
    by_ranks, by_values = (resampled_columns(columns, truth, counts) for columns in (ranks, predicted))
    return np.where(by_ranks[0] >= by_values[0], by_ranks, by_values)


def _reliability(given: Given) -> float:
    study, families = given.study, [name for name in given.families if name in GATES[Gate.COMPOSITION]]
    return min(study.reliability.get(name, study.stated_reliability) for name in families)


def _widened(scores: np.ndarray) -> Difference:
    """The first is that of the patients as they are."""
    return widened(float(scores[0]), scores[1:])


def _distinct(columns: np.ndarray) -> int:
    """Two shares that add up to 1 are one measurement."""
    return int(np.sum(decompose(fit_scaling(columns).apply(columns))[1] > DISTINCT * len(columns)))
