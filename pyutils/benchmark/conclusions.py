"""Join what the tasks found: correct for the number of tests, gather each target's evidence, and judge it."""

from pyutils.benchmark.carriers import of_predicted_targets
from pyutils.benchmark.evidence import Adjusted, Estimate, Evidence, Reliability, Signal, Significance, Untested
from pyutils.benchmark.selection import add_holm, best_encoders, decoders
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import LIMITS, SCORE, Findings, by_target, measure_of
from pyutils.benchmark.verdict import ALPHA, CLEAR, Outcome, judge
from pyutils.benchmark.wording import Account, standing
from pyutils.tables.families import GATES, KNOWN, Gate
from pyutils.tables.names import TYPE_MIX
from pyutils.tables.parquet import Row

# How the columns of `verdicts` end.
GATE_NAMES = {Gate.TECHNIQUE: "technical", Gate.KNOWN: "known", Gate.COMPOSITION: "composition"}
GATED = {family for families in GATES.values() for family in families}
OF_MODEL = ("model_scores", "scores", "adjusted", "ceilings", "survival")


def conclude(found: Findings, study: Study) -> None:
    """Add to every task's findings what needs all of them."""
    found["best_encoders"], found["decoders"] = best_encoders(found, study), decoders(found, study)
    _correct(found, study)
    found["skipped"] = list({(row["what"], row["reason"]): row for row in found["skipped"]}.values())
    for target, rows in by_target(found, *OF_MODEL).items():
        if score := next((row for row in rows["model_scores"] if row["split"] == "patient"), None):
            gates = {Gate(row["gate"]): row for row in rows["adjusted"] if row["features"] == score["features"]}
            _share_with_survival(rows, gates, score["features"])
            found["verdicts"].append(_verdict(score, gates, rows, study.knowing(target)))
    found["carriers"] = of_predicted_targets(found)
    if study.targets.shape[1] and not found["verdicts"]:
        reason = "there is no embedding, so only the controls were run"
        found["skipped"].append({"what": "the verdicts", "reason": reason})


def _correct(found: Findings, study: Study) -> None:
    add_holm(found["scores"], lambda row: (row["role"], row["split"]))
    add_holm(found["model_scores"])
    add_holm(found["ceilings"])
    # Embeddings that were pretrained on the folds take no part in the verdict, and are corrected among themselves.
    pretrained = {row["features"] for row in found["scores"] if row["pooling"] == "gecko"}
    add_holm(found["adjusted"], lambda row: (row["gate"], row["features"] in pretrained))
    controls = ("intercept", KNOWN, TYPE_MIX, *study.controls)
    add_holm(
        found["comparisons"], lambda row: (row["against"] in controls and row["against"], row["features"] in pretrained)
    )


def _share_with_survival(rows: Findings, gates: dict[Gate, Row], features: str) -> None:
    """What the slides add to a model of survival is the known gate's answer, and no second one."""
    for row in (row for row in rows["survival"] if row["features"] == features and not row.get("reason")):
        row |= {name: gates[Gate.KNOWN].get(name) for name in (*SCORE, "q", "reason") if name != "n"}
        row["within_sites"] = "site" in gates[Gate.KNOWN]["given"].split(", ")


def _verdict(score: Row, gates: dict[Gate, Row], rows: Findings, study: Study) -> Row:
    target, ceiling = score["target"], next(iter(rows["ceilings"]), {})
    evidence = Evidence(
        _signal(score, study),
        {gate: _adjusted(gate, row, score["n"]) for gate, row in gates.items()},
        _reliability(ceiling) if ceiling else None,
    )
    verdict = judge(evidence)
    row = {name: score.get(name) for name in ("target", "features", "encoders", "n", "rho", "auc", "c_index")}
    tests = {"plain": score, "corrected": ceiling} | {GATE_NAMES[gate]: test for gate, test in gates.items()}
    for name, test in tests.items():
        row |= {f"p_{name}": test.get("p_holm"), f"q_{name}": test.get("q")}
    controls = (row for row in rows["scores"] if (row["role"], row["split"]) == ("control", "patient"))
    usable = GATED.intersection(study.controls_of(target))
    judged_by = [control for control in controls if control["features"] in usable and control.get("rho") is not None]
    if strongest := min(judged_by, key=standing, default=None):
        row |= {"strongest_control": strongest["features"], "rho_control": strongest["rho"]}
    if evidence.ceiling and verdict.outcome in (Outcome.BEYOND_CONTROLS, Outcome.IMPRECISE_CONTROLS):
        row |= {"ceiling": ceiling["ceiling"], "reliability_assumed": ceiling["reliability"]}
        row["reliability"] = evidence.ceiling.needed
        if (unseen := ceiling.get("rho_unseen_sites")) is not None:
            row["lead_is_lost"] = bool(unseen - ceiling["rho_controls_unseen_sites"] < CLEAR)
    account = Account(
        evidence,
        verdict,
        audited=not study.audited.empty,
        known=study.known_names(target),
        restated=study.restated.get(target, ()),
        lead_is_lost=bool(row.get("lead_is_lost")),
    )
    row |= {"verdict": verdict.outcome.value, "predicted": verdict.predicted, "explanation": account.text}
    return {"lead_is_lost": None} | row | {"adds_to": account.adds_to, "stopped_by": account.stopped_by}


def _signal(score: Row, study: Study) -> Signal | Untested:
    if score.get("p") is None:
        return Untested(score["reason"])
    if study.targets.shape[1] / (1 + study.permutations) > ALPHA:
        return Untested(f"{study.permutations} permutations are too few for any test to reach {ALPHA}")
    measure = measure_of(score)
    return Signal(
        score["n"], measure, _estimate(score, measure, LIMITS[measure]), _significance(score), score["follows_site"]
    )


def _adjusted(gate: Gate, row: Row, patients: int) -> Adjusted | Untested:
    if row.get("p") is None:
        return Untested(row["reason"])
    return Adjusted(
        row["n"],
        tuple(family for family in row["given"].split(", ") if family in GATES[gate]),
        left=_estimate(row, "rho", "ci"),
        test=_significance(row),
        fall=_estimate(row, "fall", "fall"),
        controls=_estimate(row, "controls", "controls"),
        measurements=row.get("measurements") or 0,
        lost=1 - row["n"] / patients,
    )


def _reliability(ceiling: Row) -> Reliability:
    needed = (max(ceiling["rho_controls"], 0) / ceiling["rho"]) ** 2 if ceiling["rho"] > 0 else None
    return Reliability(needed, ceiling["agreement"] ** 2, _significance(ceiling))


def _estimate(row: Row, value: str, limits: str) -> Estimate:
    return Estimate(row[value], row[f"{limits}_low"], row[f"{limits}_high"])


def _significance(row: Row) -> Significance:
    return Significance(row["p"], row["p_holm"], bool(row.get("p_at_floor")))
