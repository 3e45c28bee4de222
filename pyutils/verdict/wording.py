"""A verdict in words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pyutils.display.formats import count, p, rho, share
from pyutils.display.references import listed
from pyutils.readers.clinical_names import NAMES, columns_for
from pyutils.stats.estimate import Estimate
from pyutils.tables.families import FAMILIES, KNOWN, Gate
from pyutils.verdict.evidence import Adjusted, Evidence, Reliability, Signal, Untested
from pyutils.verdict.rule import FEWEST_MEASUREMENTS, SMALL, Outcome, Verdict, does_as_well, explains, remains
from pyutils.verdict.scores import Measures, Significance
from pyutils.verdict.tables import VerdictRow

WORDS: dict[str, str] = {
    Outcome.BEYOND_CONTROLS: "Beyond the controls",
    Outcome.IMPRECISE_CONTROLS: "Adds to the measured controls",
    Outcome.CONTROLS_MISSING: "Predicted; tissues not checked",
    Outcome.NOT_BEYOND_COMPOSITION: "Not beyond tissues and cells",
    Outcome.NOT_BEYOND_KNOWN: "Not beyond what is known",
    Outcome.CONFOUNDED: "Follows the hospital or technique",
    Outcome.UNTESTABLE: "Cannot be told from the hospital",
    Outcome.INCONCLUSIVE: "No clear answer",
    Outcome.NO_SIGNAL: "Not shown to be predictable",
}
MEASURES = {"c_index": "C-index", "auc": "AUC", "rho": "ρ ="}
SURVIVALS = {
    r"os\b|overall survival|.*:(demographic )?vital status": "overall survival",
    r"df[si]\b|disease free": "disease-free survival",
    r"pf[si]\b": "progression-free survival",
    r"dss\b": "disease-specific survival",
}
UNCHECKED = {Gate.TECHNIQUE: "the hospital or technique", Gate.KNOWN: "what is known, such as grade and stage"}
UNTESTED = {
    Gate.TECHNIQUE: "the hospital and technique",
    Gate.KNOWN: "what is known",
    Gate.COMPOSITION: "tissues and cells",
}
# Controls that need to be no more reliable than this are said to predict next to nothing.
NEXT_TO_NOTHING = 0.01
MOST_PRINTED = 20


def variable_name(column: str) -> str:
    """As a pathologist calls it, such as `stage` for `AJCC_PATHOLOGIC_TUMOR_STAGE`."""
    spellings = [column, plain := column.removeprefix("clinical_")]
    return next((fact for fact in NAMES if columns_for(fact, spellings)), plain.replace("_", " "))


def target_name(target: str, kind: str | None) -> str:
    """Such as `overall survival` for `OS_MONTHS:OS_STATUS`."""
    usual = (name for start, name in SURVIVALS.items() if re.match(start, re.sub("[_.]", " ", target.casefold())))
    return next(usual, target) if kind == "survival" else target


def control_names(families: Iterable[str], known: Sequence[str] = ()) -> list[str]:
    """What is `known` goes by its variables, if they are given."""
    variables = list(dict.fromkeys(map(variable_name, known)))
    return [name for family in families for name in (family == KNOWN and variables) or [FAMILIES[family].words]]


def scored(score: Measures) -> str:
    """The one number that its readers expect, such as `AUC 0.85`."""
    return f"{MEASURES[score.name]} {rho(score.main.value)}"


def _interval(estimate: Estimate) -> str:
    return f"{rho(estimate.value)} [{rho(estimate.low)}, {rho(estimate.high)}]"


def _p(test: Significance) -> str:
    return f"p {p(test.p_holm, test.p_at_floor, '= ')}"


@dataclass(frozen=True)
class Account:
    """Why a target has its verdict. It has one figure for the slides, and says of any other how it differs."""

    evidence: Evidence
    verdict: Verdict
    audited: bool = False
    known: Sequence[str] = ()
    restated: Sequence[str] = ()
    lead_is_lost: bool = False

    @property
    def text(self) -> str:
        return " ".join(self._sentences())

    @property
    def adds_to(self) -> list[str]:
        """The controls of the gates that were passed."""
        return [name for gate in self.verdict.passed for name in self._controls(gate)]

    @property
    def stopped_by(self) -> list[str]:
        """The controls of the gate that was not."""
        return self._controls(self.verdict.stopped_at) if self.verdict.stopped_at else []

    def _controls(self, gate: Gate) -> list[str]:
        adjusted = self.evidence.gates[gate]
        return control_names(adjusted.families, self.known) if isinstance(adjusted, Adjusted) else []

    def _sentences(self) -> Iterator[str]:
        signal, verdict = self.evidence.signal, self.verdict
        if isinstance(signal, Untested):
            yield f"It could not be judged: {signal.reason}."
            return
        yield self._signal(signal)
        if not verdict.predicted:
            return
        if verdict.outcome is Outcome.UNTESTABLE:
            yield "It hardly differs within a hospital, so it cannot be told from the hospital."
            return
        if verdict.passed and isinstance(last := self.evidence.gates[verdict.passed[-1]], Adjusted):
            yield f"They add to {listed(self.adds_to)} ({self._tested(last, signal)})."
        if verdict.stopped_at:
            yield self._stop(verdict.stopped_at, signal)
        elif verdict.outcome is Outcome.CONTROLS_MISSING:
            yield self._missing()
        elif self.evidence.ceiling:
            yield self._ceiling(self.evidence.ceiling)
        if self.lead_is_lost:
            yield "On unseen hospitals, tissues and cells predict it about as well."
        if unchecked := [text for gate, text in UNCHECKED.items() if gate not in self.evidence.gates]:
            yield f"There was no control for {', nor for '.join(unchecked)}."
        if self.restated:
            yield f"Not counted as known, because it only restates the target: {listed(list(self.restated))}."

    def _signal(self, signal: Signal) -> str:
        subject = "The given predictions" if self.audited else "The slides"
        verb = "follow" if self.audited else "predict"
        score = f"{MEASURES[signal.score.name]} {_interval(signal.score.main)} in {count(signal.patients)} patients"
        claim = verb if self.verdict.predicted else f"were not shown to {verb}"
        return f"{subject} {claim} it ({score}, {_p(signal.test)})."

    def _tested(self, adjusted: Adjusted, signal: Signal) -> str:
        fewer = f", in the {count(adjusted.patients)} who have all of these"
        return _p(adjusted.test) + fewer * (adjusted.patients < signal.patients)

    def _stop(self, gate: Gate, signal: Signal) -> str:
        adjusted = self.evidence.gates[gate]
        if isinstance(adjusted, Untested):
            return f"They could not be set against {UNTESTED[gate]}: {adjusted.reason}."
        controls, test = listed(self._controls(gate)), self._tested(adjusted, signal)
        negative = self.verdict.outcome is not Outcome.INCONCLUSIVE
        if remains(adjusted):
            sure = "predict it about as well" if adjusted.lead < SMALL else "leave next to none of it"
            matched = sure if negative else "might take the rest if they were measured better"
            return f"They add something to {controls} ({test}), but those share the signal, and {matched}."
        if not explains(adjusted):
            return f"It was not shown that they add to {controls} ({test}), nor that the signal lies there."
        how = "can be predicted about as well from" if does_as_well(adjusted) else "loses signal on allowing for"
        left = (
            "nothing was shown to remain" if negative else "it is not clear whether any of the slides' signal remains"
        )
        return f"It {how} {controls}, and {left} ({test})."

    def _missing(self) -> str:
        lacking = "too few were measured" if Gate.COMPOSITION in self.verdict.passed else "none was measured"
        return (
            f"Whether tissues and cells carry the signal is not known, because {lacking}. That takes both the mix of "
            f"tissues and cell counts, with {FEWEST_MEASUREMENTS} distinct measurements between them."
        )

    def _ceiling(self, ceiling: Reliability) -> str:
        beyond, test = self.verdict.outcome is Outcome.BEYOND_CONTROLS, _p(ceiling.test)
        if (ceiling.needed or 0) < NEXT_TO_NOTHING:
            sure = "so better counts would not close the gap" if beyond else "but chance could hide more than that"
            return f"Tissues and cells predict next to none of it, {sure} ({test})."
        return (
            f"{'That holds as long as' if beyond else 'Better counts might close the gap, unless'} the counts of "
            f"tissues and cells are over {share(min(ceiling.needed or 0, 1))} reliable. They are taken to be "
            f"{share(ceiling.shown)} reliable, which is {'' if beyond else 'not '}surely more ({test})."
        )


def standing(score: Measures | None) -> float:
    """For sorting: the best first, and those with no score last."""
    return score.standing if score else 2


def verdict_lines(verdicts: Sequence[VerdictRow]) -> list[str]:
    """For the terminal: the best targets, each with its verdict and its score."""
    lines = [
        f"  {row.target}: {WORDS[row.verdict]}" + (f" ({row.features}: {scored(row.measures)})" if row.measures else "")
        for row in sorted(verdicts, key=lambda row: standing(row.measures))[:MOST_PRINTED]
    ]
    rest = [f"  and {len(verdicts) - MOST_PRINTED} more, in benchmark/verdicts.tsv"] * (len(verdicts) > MOST_PRINTED)
    return ["Verdicts:", *lines, *rest] if lines else []
