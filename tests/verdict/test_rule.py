"""The verdict as a table of cases: from evidence that is written out, with nothing fitted."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from pyutils.benchmark.report.opening import tally
from pyutils.stats.estimate import Estimate
from pyutils.tables.families import Gate
from pyutils.verdict.evidence import Adjusted, Evidence, Reliability, Signal, Untested
from pyutils.verdict.rule import NEGATIVE, judge
from pyutils.verdict.scores import Measures, Significance
from pyutils.verdict.tables import VerdictRow
from pyutils.verdict.wording import Account, target_name, variable_name

FAMILIES = {Gate.TECHNIQUE: ("site",), Gate.KNOWN: ("known",), Gate.COMPOSITION: ("composition", "cells")}
SIGNAL = Signal(500, Measures(auc=Estimate(0.85, 0.8, 0.9)), Significance(0.001, 0.004))
HOLDS, OPEN = (Reliability(0.3, 0.6, Significance(p, p)) for p in (0.01, 0.2))


def gate(which, *, left=0.4, p=0.001, holm=None, fall=0.05, controls=0.2, **fields):
    """Intervals reach 0.1 to each side, unless they are given."""
    left, fall, controls = (
        value if isinstance(value, Estimate) else Estimate(value, value - 0.1, value + 0.1)
        for value in (left, fall, controls)
    )
    plain = Adjusted(500, FAMILIES[which], left, Significance(p, holm or p), fall, controls, measurements=5)
    return replace(plain, **fields)


def evidence(*, signal=SIGNAL, ceiling=HOLDS, without=(), **changed):
    """Of a target that passes everything, unless a gate is changed."""
    gates = {which: changed.get(which.name.lower(), gate(which)) for which in Gate if which not in without}
    return Evidence(signal, gates, ceiling)


# What one middle gate found, and whether that is its negative verdict or no clear answer.
FAILURES = {
    "the controls take the signal": ({"left": 0.02, "p": 0.4, "fall": 0.45, "controls": 0.3}, True),
    "the controls predict as well": ({"left": 0.05, "p": 0.3, "fall": 0.09, "controls": 0.15}, True),
    "they trail by a tenth, in few patients": (
        {"left": 0.28, "p": 0.2, "fall": Estimate(0.42, -0.1, 0.9), "controls": 0.62},
        True,
    ),
    "they do as well by another signal": ({"left": 0.12, "p": 0.2, "fall": 0.02, "controls": 0.15}, False),
    "they do as well once patients are lost": (
        {"left": 0.05, "p": 0.3, "fall": 0.09, "controls": 0.15, "lost": 0.45},
        False,
    ),
    "patients were lost": ({"left": 0.08, "p": 0.2, "fall": 0.01, "controls": -0.02, "patients": 275}, False),
    "the controls predict nothing": ({"left": 0.04, "p": 0.3, "fall": 0, "controls": 0.03}, False),
    "a fall from fitting useless controls": ({"left": 0.04, "p": 0.3, "fall": 0.12, "controls": 0}, False),
    "weak controls and no fall": ({"left": 0.15, "p": 0.2, "fall": 0.05, "controls": 0.11}, False),
    "only the other targets keep it from passing": ({"left": 0.15, "p": 0.03, "holm": 0.3, "fall": 0.3}, False),
    "it nearly passes, with next to none left": ({"left": 0.09, "p": 0.06, "fall": 0.7, "controls": 0.6}, True),
    "it is significant, with little left": ({"left": 0.17, "p": 0.01, "fall": 0.6, "controls": 0.6}, False),
    "it is significant, with next to none left": ({"left": 0.07, "p": 0.03, "fall": 0.33, "controls": 0.47}, True),
    "a fall, with some left in few patients": (
        {"left": 0.08, "p": 0.2, "fall": 0.12, "controls": 0.1, "lost": 0.5},
        False,
    ),
    "it nearly passes": ({"left": 0.12, "p": 0.07, "fall": 0.3}, False),
}


@pytest.mark.parametrize("case", FAILURES)
@pytest.mark.parametrize("which", Gate, ids=lambda which: which.name)
def test_the_middle_gates_share_one_rule(which, case):
    found, negative = FAILURES[case]
    verdict = judge(evidence(**{which.name.lower(): gate(which, **found)}))
    assert verdict.outcome == (NEGATIVE[which] if negative else "inconclusive")
    assert (verdict.stopped_at, verdict.passed) == (which, tuple(Gate)[: list(Gate).index(which)])


def tissues(**found):
    return evidence(composition=gate(Gate.COMPOSITION, **found))


CASES = {
    "everything passes": (evidence(), "beyond_controls"),
    "there is no hospital and nothing known": (evidence(without=[Gate.TECHNIQUE, Gate.KNOWN]), "beyond_controls"),
    "the ceiling is not passed": (evidence(ceiling=OPEN), "imprecise_controls"),
    "the known predicts better, and the slides add": (
        evidence(known=gate(Gate.KNOWN, controls=0.7)),
        "beyond_controls",
    ),
    "they add to tissues that do as well": (tissues(fall=0.2, controls=0.59), "not_beyond_composition"),
    "they add to tissues that do as well by another signal": (
        replace(tissues(fall=0.02, controls=0.42), ceiling=OPEN),
        "imprecise_controls",
    ),
    "they add, with a lead that is neither": (tissues(fall=0.2, controls=0.56), "inconclusive"),
    "no tissue is measured": (evidence(without=[Gate.COMPOSITION], ceiling=None), "controls_missing"),
    "no cell is counted": (tissues(families=("composition",)), "controls_missing"),
    "there are two measurements": (tissues(measurements=2), "controls_missing"),
    "one measurement explains it": (
        tissues(left=0, p=0.5, fall=0.4, controls=0.4, families=("cells",), measurements=1),
        "not_beyond_composition",
    ),
    "a gate has too few patients": (evidence(known=Untested("too few")), "inconclusive"),
    "it was not scored": (Evidence(Untested("too few")), "inconclusive"),
    "its p is too large": (evidence(signal=replace(SIGNAL, test=Significance(0.02, 0.08))), "no_signal"),
    "its interval reaches chance": (
        evidence(signal=replace(SIGNAL, score=Measures(auc=Estimate(0.6, 0.49, 0.7)))),
        "no_signal",
    ),
    "the hospital determines it": (evidence(signal=replace(SIGNAL, follows_site=True)), "untestable"),
}


@pytest.mark.parametrize("case", CASES)
def test_each_case_has_its_verdict_and_one_figure_for_the_slides(case):
    given, expected = CASES[case]
    assert (verdict := judge(given)).outcome == expected
    assert Account(given, verdict, known=["grade"]).text.count("AUC") == isinstance(given.signal, Signal)


def test_a_small_change_in_the_evidence_never_turns_a_pass_into_a_negative_verdict():
    rng, outcomes = np.random.default_rng(0), set()
    for which, _ in product(Gate, range(2000)):
        found = dict(zip(("left", "fall", "controls"), rng.uniform(0, 0.3, 3), strict=True), p=rng.uniform(0.01, 0.2))
        moved = found | {name: found[name] * rng.uniform(0.97, 1.03) for name in ("left", "fall")}
        moved["p"] *= rng.uniform(0.51, 1.99)
        pair = {judge(evidence(**{which.name.lower(): gate(which, **own)})).outcome for own in (found, moved)}
        assert pair != {"beyond_controls", NEGATIVE[which]}
        outcomes |= pair
    assert outcomes == {"beyond_controls", "inconclusive", *NEGATIVE.values()}


def test_no_clear_answer_says_how_far_the_target_got():
    given = evidence(composition=gate(Gate.COMPOSITION, **FAILURES["patients were lost"][0]))
    assert Account(given, judge(given), known=["AJCC_PATHOLOGIC_TUMOR_STAGE", "clinical_grade"]).text == (
        "The slides predict it (AUC 0.85 [0.80, 0.90] in 500 patients, p = 0.004). They add to the hospital, stage and "
        "grade (p = 0.001). It was not shown that they add to the mix of tissues and cell counts (p = 0.2, in the 275 "
        "who have all of these), nor that the signal lies there."
    )


def test_the_opening_counts_every_predicted_target_and_names_only_controls_that_all_of_a_group_had():
    def rows(outcome, *adds_to, stopped_by=(), predicted=True):
        row = VerdictRow(target="", verdict=outcome, explanation="", features="", predicted=predicted, n=1)
        return [replace(row, adds_to=controls, stopped_by=stopped_by) for controls in adds_to]

    verdicts = rows("beyond_controls", ["stage", "grade", "cell counts"], ["stage", "cell counts"])
    verdicts += rows("imprecise_controls", ["stage", "cell counts"]) + rows("inconclusive", [], [])
    verdicts += rows("not_beyond_known", ["the hospital"], stopped_by=["grade"])
    assert tally(verdicts + rows("inconclusive", [], predicted=False)) == (
        "Of these, 2 go beyond stage and cell counts; 1 adds to all of those, though better counts might close the "
        "gap; 1 is not beyond grade; 2 have no clear answer."
    )


def test_columns_go_by_their_plain_names():
    columns = ["ICD_O_3_HISTOLOGY", "neoplasm_histologic_grade", "PATH_T_STAGE", "clinical_smoker", "AGE"]
    assert list(map(variable_name, columns)) == ["histological type", "grade", "PATH T STAGE", "smoker", "age"]
    assert [target_name("OS_MONTHS:OS_STATUS", "survival"), target_name("OS", "number")] == ["overall survival", "OS"]
