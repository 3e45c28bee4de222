"""From the evidence to the verdict. `wording.py` has the sentences, and `docs/benchmark.md` the reasons."""

from dataclasses import dataclass
from enum import StrEnum

from pyutils.tables.families import Gate
from pyutils.verdict.evidence import Adjusted, Evidence, Signal, Untested

ALPHA = 0.05
# Differences in ρ. Tissues and cells that surely take the smaller from the slides must trail them by the larger.
# A negative verdict needs the two the other way round, so that another draw of folds never turns a pass into it.
SMALL, CLEAR = 0.03, 0.05
# Likewise, a corrected p up to this is too near to a pass.
NEARLY = 2 * ALPHA
# Of the signal before a gate: a pass leaves more than the first, and the second is next to nothing.
LITTLE, NEXT_TO_NONE = 1 / 4, 1 / 5
MOST_LOST = 1 / 4
FEWEST_MEASUREMENTS = 3


class Outcome(StrEnum):
    """From the one that gets farthest."""

    BEYOND_CONTROLS = "beyond_controls"
    IMPRECISE_CONTROLS = "imprecise_controls"
    CONTROLS_MISSING = "controls_missing"
    NOT_BEYOND_COMPOSITION = "not_beyond_composition"
    NOT_BEYOND_KNOWN = "not_beyond_known"
    CONFOUNDED = "confounded"
    UNTESTABLE = "untestable"
    INCONCLUSIVE = "inconclusive"
    NO_SIGNAL = "no_signal"


NEGATIVE = {
    Gate.TECHNIQUE: Outcome.CONFOUNDED,
    Gate.KNOWN: Outcome.NOT_BEYOND_KNOWN,
    Gate.COMPOSITION: Outcome.NOT_BEYOND_COMPOSITION,
}


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    predicted: bool = True
    passed: tuple[Gate, ...] = ()
    stopped_at: Gate | None = None


def judge(evidence: Evidence) -> Verdict:
    signal = evidence.signal
    if isinstance(signal, Untested):
        return Verdict(Outcome.INCONCLUSIVE, predicted=False)
    if not is_predicted(signal):
        return Verdict(Outcome.NO_SIGNAL, predicted=False)
    if signal.follows_site:
        return Verdict(Outcome.UNTESTABLE)

    passed: tuple[Gate, ...] = ()
    for gate in (gate for gate in Gate if gate in evidence.gates):
        adjusted = evidence.gates[gate]
        if isinstance(adjusted, Untested) or not passes(gate, adjusted):
            negative = isinstance(adjusted, Adjusted) and explains(adjusted) and clearly_fails(gate, adjusted)
            return Verdict(NEGATIVE[gate] if negative else Outcome.INCONCLUSIVE, passed=passed, stopped_at=gate)
        passed += (gate,)

    tissues = evidence.gates.get(Gate.COMPOSITION)
    if not (isinstance(tissues, Adjusted) and could_explain(tissues) and evidence.ceiling):
        return Verdict(Outcome.CONTROLS_MISSING, passed=passed)
    beyond = evidence.ceiling.test.p_holm <= ALPHA
    return Verdict(Outcome.BEYOND_CONTROLS if beyond else Outcome.IMPRECISE_CONTROLS, passed=passed)


def is_predicted(signal: Signal) -> bool:
    return signal.test.p_holm <= ALPHA and signal.score.main.low > signal.score.chance


def remains(adjusted: Adjusted) -> bool:
    return adjusted.test.p_holm <= ALPHA


def passes(gate: Gate, adjusted: Adjusted) -> bool:
    """A rough control leaves some of what it stands for, so a little that remains may be only that."""
    overshadowed = gate is Gate.COMPOSITION and adjusted.fall.low > SMALL and adjusted.lead < CLEAR
    return remains(adjusted) and adjusted.left.value > LITTLE * adjusted.before and not overshadowed


def clearly_fails(gate: Gate, adjusted: Adjusted) -> bool:
    """So that neither a small change in the evidence nor the patients who were lost would make it a pass."""
    overshadowed = gate is Gate.COMPOSITION and adjusted.fall.low > CLEAR and adjusted.lead < SMALL
    far_from_significant = adjusted.test.p > ALPHA and adjusted.test.p_holm > NEARLY and adjusted.lost <= MOST_LOST
    return overshadowed or far_from_significant or adjusted.left.value < NEXT_TO_NONE * adjusted.before


def explains(adjusted: Adjusted) -> bool:
    """The controls take signal from the slides, or they do about as well as those.

    Fitting useless controls lowers a score too, so they must predict more than a little.
    """
    takes_signal = adjusted.fall.low > 0 and adjusted.controls.value > LITTLE * adjusted.before
    return takes_signal or (adjusted.controls.low > 0 and does_as_well(adjusted))


def does_as_well(adjusted: Adjusted) -> bool:
    """Slides need more patients than controls do, and two equal scores may come from different signals."""
    is_fair = adjusted.lost <= MOST_LOST and adjusted.left.value < adjusted.before / 2
    return is_fair and adjusted.lead < max(SMALL, NEXT_TO_NONE * adjusted.before)


def could_explain(tissues: Adjusted) -> bool:
    return {"composition", "cells"} <= set(tissues.families) and tissues.measurements >= FEWEST_MEASUREMENTS
