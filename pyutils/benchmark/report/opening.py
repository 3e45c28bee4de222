"""The report's first sentences: how far every target got, and which ones fall on unseen hospitals."""

from collections.abc import Sequence

from pyutils.benchmark.verdict import Outcome
from pyutils.display.formats import count
from pyutils.display.references import listed
from pyutils.tables.parquet import Row

# For one target and for several. `{}` stands for the controls that they add to.
CLAUSES = {
    Outcome.BEYOND_CONTROLS: ("goes beyond {}", "go beyond {}"),
    Outcome.IMPRECISE_CONTROLS: (
        "adds to {}, though better counts might close the gap",
        "add to {}, though better counts might close the gap",
    ),
    Outcome.CONTROLS_MISSING: (
        "could not be checked against tissues and cells",
        "could not be checked against tissues and cells",
    ),
    Outcome.NOT_BEYOND_COMPOSITION: ("is not beyond tissues and cells", "are not beyond tissues and cells"),
    Outcome.NOT_BEYOND_KNOWN: ("is not beyond what is already known", "are not beyond what is already known"),
    Outcome.CONFOUNDED: ("follows the hospital or technique", "follow the hospital or technique"),
    Outcome.UNTESTABLE: ("cannot be told from the hospital", "cannot be told from the hospital"),
    Outcome.INCONCLUSIVE: ("has no clear answer", "have no clear answer"),
}


def tally(verdicts: Sequence[Row]) -> str:
    """One sentence that counts the predicted targets by how far they got."""
    clauses, named = [], list[str]()
    for outcome, forms in CLAUSES.items():
        if group := [row for row in verdicts if row["verdict"] == outcome and row["predicted"]]:
            # Only controls that every one of them had are named.
            controls = [name for name in group[0]["adds_to"] if all(name in row["adds_to"] for row in group)]
            words = "all of those" if controls == named else listed(controls)
            clauses.append(f"{count(len(group))} {forms[len(group) > 1].format(words)}")
            named = controls
    return f"Of these, {'; '.join(clauses)}." if clauses else ""
