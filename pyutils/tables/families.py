"""The families of controls. A new one is one record: its columns are read, scored, adjusted for and reported."""

from dataclasses import dataclass
from enum import IntEnum

from pyutils.tables.names import TYPE_MIX


class Gate(IntEnum):
    """The gates of the verdict that adjust for controls, in order. Each adds its families to those of the gate before.

    The numbers are those in the table `adjusted`.
    """

    TECHNIQUE = 2
    KNOWN = 5
    COMPOSITION = 3


# What is already known. It differs from target to target: see `Study.knowing`.
KNOWN = "known"
# The control that comes from the expression table, and only where its samples differ in sequencing depth.
DEPTH = "depth"
# Among the carriers of a signal, the family of what no control accounts for.
UNEXPLAINED = "unexplained"


@dataclass(frozen=True)
class Family:
    name: str
    words: str  # as a sentence names it
    gate: Gate | None = None  # None if it only competes
    in_covariates: bool = True  # whether --covariates gives it, in columns that start with its name and _
    categories: bool = False  # whether such a column may hold classes
    when_missing: str | None = "--covariates has no {name}_ columns"  # None if it is not missed


UNMEASURED = "no slide was measured, and --covariates has no {name}_ columns"
FAMILIES = {
    family.name: family
    for family in (
        Family(
            "site",
            "the hospital",
            Gate.TECHNIQUE,
            in_covariates=False,
            when_missing="the patients have fewer than two known sites",
        ),
        Family("technical", "technique", Gate.TECHNIQUE, categories=True, when_missing=UNMEASURED),
        # Most tables do not have it, and the report's section on RNA says so.
        Family(DEPTH, "sequencing depth", Gate.TECHNIQUE, in_covariates=False, when_missing=None),
        Family(
            KNOWN,
            "what is known",
            Gate.KNOWN,
            in_covariates=False,
            when_missing="no cancer type, grade, stage or histological type differs here; --known names others",
        ),
        Family("composition", "the mix of tissues", Gate.COMPOSITION, when_missing=UNMEASURED),
        Family("cells", "cell counts", Gate.COMPOSITION, when_missing=UNMEASURED),
        # The shares of the tissue types that the user named, where no tissue is measured.
        Family(TYPE_MIX, "the mix of your tissue types", Gate.COMPOSITION, in_covariates=False, when_missing=None),
        Family("clinical", "clinical covariates", categories=True),
    )
}
COVARIATE_FAMILIES = tuple(name for name, family in FAMILIES.items() if family.in_covariates)
GATES = {gate: tuple(name for name, family in FAMILIES.items() if family.gate == gate) for gate in Gate}
