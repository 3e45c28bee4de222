"""What each gate's controls leave of a signal, how much they take away, and how well they predict on their own."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from pyutils.predict.competitor import Competitor, fold_draws
from pyutils.predict.control_set import ControlSet, gates_of
from pyutils.predict.endpoints import Endpoint
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.permutation_test import PermutationTest
from pyutils.predict.study import rows_of
from pyutils.stats.bootstrap import estimate, resample_counts, resampled_columns, with_original
from pyutils.stats.paired import widened
from pyutils.stats.ridge import Scaling, decompose
from pyutils.tables.families import GATES, Gate
from pyutils.verdict.ceiling import Ceiling
from pyutils.verdict.scores import Significance
from pyutils.verdict.tables import GateNull, GateScore, VerdictTables

# A measurement is distinct if the others leave this share of its variance unexplained.
DISTINCT = 0.05
# The score of tissues and cells is the noisiest part of the ceiling, and the cheapest to draw again.
MORE_DRAWS = 3


def by_gates(model: Ensemble) -> Iterator[list[str]]:
    """The targets, in groups that have the same controls and patients at every gate, and so share their fits."""
    groups: dict[str, list[str]] = {}
    for target in model.study.targets:
        gates = [(each.families, each.patients) for _, each in gates_of(target, model.covered, model.study)]
        groups.setdefault(repr([model.study.patients(target, model.covered), gates]), []).append(target)
    return iter(groups.values())


def through_gates(model: Ensemble, targets: Sequence[str]) -> VerdictTables:
    """The tables `adjusted` and `ceilings`, for one group of `by_gates`."""
    parts, earlier = [], list[str]()
    for gate, controls in gates_of(targets[0], model.covered, model.study):
        parts.append(at_gate(model, gate, replace(controls, families=earlier), controls, targets))
        earlier = controls.families
    return VerdictTables.joined(parts)


def at_gate(
    model: Ensemble, gate: Gate, earlier: ControlSet, controls: ControlSet, targets: Sequence[str]
) -> VerdictTables:
    """Everything is fitted again on the gate's own patients, so that losing some of them is never taken for a fall."""
    study, patients, tables = model.study, controls.patients, VerdictTables()
    row = GateScore("", model.name, gate=gate, given=", ".join(controls.families), n=len(patients))
    if controls.refusal:
        return VerdictTables(adjusted=[replace(row, target=target, reason=controls.refusal) for target in targets])
    counts = with_original(resample_counts(len(patients), seed=study.seed)).astype(float)
    added = [family for family in controls.families if family in GATES[gate]]
    columns = np.hstack([rows_of(study.controls[family], patients) for family in added])

    draws = fold_draws(study, patients, model.draws(patients) * (MORE_DRAWS if gate is Gate.COMPOSITION else 1))
    rival = earlier.test([Competitor("controls", pd.DataFrame(columns, patients), "control")], draws)
    # Any teacher teaches the controls too, so that it gives the slides no lead over them.
    endpoints = study.endpoints(targets, patients, earlier.sites)
    alone = {target: _best_scores(rival, endpoint, counts) for target, endpoint in endpoints.items()}
    before = {target: _scores(model.test(earlier), endpoint, counts) for target, endpoint in endpoints.items()}
    if gate is Gate.COMPOSITION:
        row = replace(row, measurements=_distinct(columns))
        reliability = min(study.reliability.get(family, study.stated_reliability) for family in added)
        ceiling = Ceiling(model, earlier, columns, counts, reliability)
        tables.ceilings = [ceiling.test(name, endpoints[name], before[name], alone[name]) for name in targets]

    test, endpoints = model.test(controls), study.endpoints(targets, patients, controls.sites)
    results = test.run_all(endpoints, study)

    def scored(target: str) -> GateScore:
        left, slides = _scores(test, endpoints[target], counts).mean(axis=1), before[target].mean(axis=1)
        fall, rivals = slides - left, alone[target].mean(axis=1)
        return replace(
            row,
            target=target,
            rho=estimate(left),
            test=Significance.of(results[target].statistic, results[target].null),
            statistic=results[target].statistic,
            fall=widened(fall[0], fall[1:]),
            rho_before=slides[0],
            controls=widened(rivals[0], rivals[1:]),
            components=len(patients) // 4 if controls.whole.reduced else None,
        )

    with ThreadPoolExecutor(study.threads) as pool:
        tables.adjusted = list(pool.map(scored, targets))
    tables.adjusted_nulls = [GateNull(target, model.name, gate, result.null) for target, result in results.items()]
    return tables


def _scores(test: PermutationTest, endpoint: Endpoint, counts: np.ndarray) -> np.ndarray:
    """`(1 + resamples, columns)`."""
    return resampled_columns(*endpoint.as_scored(*test.held_out(endpoint)), counts)


def _best_scores(test: PermutationTest, endpoint: Endpoint, counts: np.ndarray) -> np.ndarray:
    """The same for controls, by their predictions' ranks or values, whichever does them more justice.

    Patients of one grade or hospital get nearly one prediction, a little lower for those whose own value is high.
    Ranks would blow that up.
    """
    predicted, left = test.held_out(endpoint)
    ranks, truth = endpoint.as_scored(predicted, left)
    by_ranks, by_values = (resampled_columns(columns, truth, counts) for columns in (ranks, predicted))
    return np.where(by_ranks[0] >= by_values[0], by_ranks, by_values)


def _distinct(columns: np.ndarray) -> int:
    """Two shares that add up to 1 are one measurement."""
    return int(np.sum(decompose(Scaling(columns).apply(columns))[1] > DISTINCT * len(columns)))
