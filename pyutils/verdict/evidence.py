"""All that was measured of one target and that its verdict may rest on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pyutils.stats.estimate import Estimate
from pyutils.tables.families import Gate
from pyutils.verdict.scores import Measures, Significance


@dataclass(frozen=True)
class Untested:
    reason: str


@dataclass(frozen=True)
class Signal:
    """Do the slides predict it?"""

    patients: int
    score: Measures
    test: Significance
    follows_site: bool = False  # whether it hardly differs within a hospital


@dataclass(frozen=True)
class Adjusted:
    """One gate. Its correlations are all of the same patients, with the earlier gates' controls taken out."""

    patients: int
    families: tuple[str, ...]  # of this gate's own controls
    left: Estimate  # what the slides still predict once these are taken out too
    test: Significance  # of that
    fall: Estimate  # how much less that is than before
    controls: Estimate  # what these controls predict with no slides
    measurements: int = 0  # how many distinct ones they are, if they are of tissues and cells
    lost: float = 0  # the share of the target's patients who lack a control, and are not among these

    @property
    def before(self) -> float:
        return self.left.value + self.fall.value

    @property
    def lead(self) -> float:
        """Of the slides over these controls."""
        return self.before - self.controls.value


@dataclass(frozen=True)
class Reliability:
    """The ceiling, as shares of the variance of the tissue and cell controls that are not error."""

    needed: float | None  # with less, perfect controls would predict as well as the slides
    shown: float  # what the slides' agreement with them shows, but at most what was stated
    test: Significance


@dataclass(frozen=True)
class Evidence:
    """A gate with no controls of its own is absent."""

    signal: Signal | Untested
    gates: Mapping[Gate, Adjusted | Untested] = field(default_factory=dict)
    ceiling: Reliability | None = None
