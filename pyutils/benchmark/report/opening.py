"""The report's first sentence: how far every target got."""

from collections.abc import Sequence

from pyutils.display.formats import count
from pyutils.display.references import listed
from pyutils.verdict.rule import Outcome
from pyutils.verdict.tables import VerdictRow

# For one target and for several. `{}` stands for the controls that they add to, or were stopped by.
CLAUSES = {
    Outcome.BEYOND_CONTROLS: ("goes beyond {}", "go beyond {}"),
    Outcome.IMPRECISE_CONTROLS: (
        "adds to {}, though better counts might close the gap",
        "add to {}, though better counts might close the gap",
    ),
    Outcome.CONTROLS_MISSING: (
        "adds to {}, but could not be checked against tissues and cells",
        "add to {}, but could not be checked against tissues and cells",
    ),
    Outcome.NOT_BEYOND_COMPOSITION: ("is not beyond tissues and cells", "are not beyond tissues and cells"),
    Outcome.NOT_BEYOND_KNOWN: ("is not beyond {}", "are not beyond {}"),
    Outcome.CONFOUNDED: ("follows {}", "follow {}"),
    Outcome.UNTESTABLE: ("cannot be told from the hospital", "cannot be told from the hospital"),
    Outcome.INCONCLUSIVE: ("has no clear answer", "have no clear answer"),
}
UNCHECKED = "could not be checked against tissues and cells"


def tally(verdicts: Sequence[VerdictRow]) -> str:
    """One sentence that counts the predicted targets by how far they got."""
    clauses, named = [], list[str]()
    for outcome, forms in CLAUSES.items():
        if group := [row for row in verdicts if row.verdict == outcome and row.predicted]:
            # Only controls that every one of them had are named.
            lists = [row.stopped_by or row.adds_to for row in group]
            controls = [name for name in lists[0] if all(name in names for names in lists)]
            words = listed(controls) if controls != named else "all of those"
            clause = forms[len(group) > 1].format(words if controls else "their controls")
            unchecked = outcome is Outcome.CONTROLS_MISSING and not controls
            clauses.append(f"{count(len(group))} {UNCHECKED if unchecked else clause}")
            named = controls
    return f"Of these, {'; '.join(clauses)}." if clauses else ""
