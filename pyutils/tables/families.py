"""The families of controls. A new one is one record: its columns are read, scored, adjusted for and reported."""

from dataclasses import dataclass

# The gates of the verdict that adjust for controls. Each adds its families to those of the gate before.
# The numbers are those in the table `adjusted`, and are not their order.
TECHNIQUE, KNOWLEDGE, TISSUE = 2, 5, 3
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
    gate: int | None = None  # None if it only competes
    in_covariates: bool = True  # whether --covariates gives it, in columns that start with its name and _
    categories: bool = False  # whether such a column may hold classes
    replaces_built_in: bool = False  # whether the user's columns take the place of the built-in measurements
    when_missing: str | None = "--covariates has no {name}_ columns"  # None if it is not missed


UNMEASURED = "no slide was measured, and --covariates has no {name}_ columns"
FAMILIES = {
    family.name: family
    for family in (
        Family(
            "site", "site", TECHNIQUE, in_covariates=False, when_missing="the patients have fewer than two known sites"
        ),
        Family("technical", "technical covariates", TECHNIQUE, categories=True, when_missing=UNMEASURED),
        # Most tables do not have it, and the report's section on RNA says so.
        Family(DEPTH, "sequencing depth", TECHNIQUE, in_covariates=False, when_missing=None),
        Family(
            KNOWN,
            "known variables",
            KNOWLEDGE,
            in_covariates=False,
            when_missing="no cancer type, grade, stage or histological type differs here; --known names others",
        ),
        Family("composition", "composition", TISSUE, replaces_built_in=True, when_missing=UNMEASURED),
        Family("cells", "cell counts", TISSUE, replaces_built_in=True, when_missing=UNMEASURED),
        Family("clinical", "clinical covariates", categories=True),
    )
}
COVARIATE_FAMILIES = tuple(name for name, family in FAMILIES.items() if family.in_covariates)
GATES = {
    gate: tuple(name for name, own in FAMILIES.items() if own.gate == gate) for gate in (TECHNIQUE, KNOWLEDGE, TISSUE)
}
