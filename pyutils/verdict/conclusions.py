"""Gather one target's evidence from the tables, judge it, and say why."""

from collections.abc import Mapping
from dataclasses import replace

from pyutils.predict.study import Study
from pyutils.tables.families import GATES, Gate
from pyutils.verdict.evidence import Adjusted, Evidence, Reliability, Signal, Untested
from pyutils.verdict.rule import ALPHA, CLEAR, Outcome, judge
from pyutils.verdict.tables import CeilingScore, GateScore, ModelScore, SurvivalScore, VerdictRow, VerdictTables
from pyutils.verdict.wording import Account


def verdict_of(score: ModelScore, tables: VerdictTables, study: Study) -> VerdictRow:
    """From the rows of its target, whose tests have been corrected for the other targets."""
    gates, ceiling = gate_scores(tables, score.features), next(iter(tables.ceilings), None)
    evidence = Evidence(
        _signal(score, study),
        {gate: _adjusted(gate, row, score.n) for gate, row in gates.items()},
        _reliability(ceiling) if ceiling else None,
    )
    verdict = judge(evidence)
    reached = ceiling if verdict.outcome in (Outcome.BEYOND_CONTROLS, Outcome.IMPRECISE_CONTROLS) else None
    lead_is_lost = _lead_is_lost(reached) if reached else None
    known, restated = study.known_names(score.target), study.restated.get(score.target, ())
    account = Account(evidence, verdict, not study.audited.empty, known, restated, bool(lead_is_lost))
    technique, beyond_known, composition = (gates[gate].test if gate in gates else None for gate in Gate)
    measures, clinical = score.measures, (row for row in tables.known if row.features == score.features)
    return VerdictRow(
        target=score.target,
        verdict=verdict.outcome.value,
        explanation=account.text,
        features=score.features,
        encoders=score.encoders,
        predicted=verdict.predicted,
        n=score.n,
        taught=score.taught,
        rho=measures.rho.value if measures and measures.rho else None,
        auc=measures.auc.value if measures and measures.auc else None,
        c_index=measures.c_index.value if measures and measures.c_index else None,
        known_score=next((row.measures.main.value for row in clinical if row.model == "known"), None),
        p_plain=score.test.p_holm if score.test else None,
        q_plain=score.test.q if score.test else None,
        p_technical=technique.p_holm if technique else None,
        q_technical=technique.q if technique else None,
        p_known=beyond_known.p_holm if beyond_known else None,
        q_known=beyond_known.q if beyond_known else None,
        p_composition=composition.p_holm if composition else None,
        q_composition=composition.q if composition else None,
        p_corrected=ceiling.test.p_holm if ceiling else None,
        q_corrected=ceiling.test.q if ceiling else None,
        ceiling=reached.ceiling if reached else None,
        reliability=_reliability(reached).needed if reached else None,
        reliability_assumed=reached.reliability if reached else None,
        lead_is_lost=lead_is_lost,
        adds_to=account.adds_to,
        stopped_by=account.stopped_by,
    )


def gate_scores(tables: VerdictTables, features: str) -> dict[Gate, GateScore]:
    return {Gate(row.gate): row for row in tables.adjusted if row.features == features}


def with_known_gate(row: SurvivalScore, gates: Mapping[Gate, GateScore]) -> SurvivalScore:
    """What the slides add to a model of survival is the known gate's answer, and no second one."""
    if row.reason:
        return row
    gate = gates[Gate.KNOWN]
    return replace(row, rho=gate.rho, test=gate.test, reason=gate.reason, within_sites="site" in gate.families)


def _signal(score: ModelScore, study: Study) -> Signal | Untested:
    if not (score.test and score.measures):
        return Untested(str(score.reason))
    if study.targets.shape[1] / (1 + study.permutations) > ALPHA:
        return Untested(f"{study.permutations} permutations are too few for any test to reach {ALPHA}")
    return Signal(score.n, score.measures, score.test, bool(score.follows_site))


def _adjusted(gate: Gate, row: GateScore, patients: int) -> Adjusted | Untested:
    if not (row.test and row.rho and row.fall and row.controls):
        return Untested(str(row.reason))
    families = tuple(family for family in row.families if family in GATES[gate])
    lost = 1 - row.n / patients
    return Adjusted(row.n, families, row.rho, row.test, row.fall, row.controls, row.measurements or 0, lost)


def _reliability(ceiling: CeilingScore) -> Reliability:
    needed = (max(ceiling.rho_controls, 0) / ceiling.rho) ** 2 if ceiling.rho > 0 else None
    return Reliability(needed, ceiling.agreement**2, ceiling.test)


def _lead_is_lost(ceiling: CeilingScore) -> bool | None:
    if ceiling.rho_unseen_sites is None or ceiling.rho_controls_unseen_sites is None:
        return None
    return ceiling.rho_unseen_sites - ceiling.rho_controls_unseen_sites < CLEAR
