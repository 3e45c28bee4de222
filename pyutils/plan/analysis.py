"""What the planner asks of an analysis before any table is read, and what it tells it once all is known."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pyutils.encoders.recipe import Encoder
from pyutils.gecko.settings import BagJob
from pyutils.plan.batches import Batch
from pyutils.plan.parameters import Parameters
from pyutils.plan.saved import FinishedRun, Saved


class Analysis:
    name: str
    needs_controls = False

    def lacking(self, options: Parameters) -> str | None:
        """Why the parameters do not allow it, or None."""
        raise NotImplementedError

    def is_chosen(self, options: Parameters) -> bool:
        return not options.files.analyses or options.asks_for(self.name)

    def conflicts(self, options: Parameters) -> Iterable[str]:
        """A message for each of its parameters that contradicts another."""
        return ()

    def tables(self, options: Parameters, saved: Saved, *, project: str, simulated: str) -> Mapping[str, str | None]:
        """The paths of its own tables, by name. `simulated` is the folder of any simulated cohort."""
        return {}

    def take_saved(self, finished: FinishedRun, saved: Saved) -> None:
        """Add the files of a finished run that it can use on a new cohort."""

    def has_saved(self, saved: Saved) -> bool:
        raise NotImplementedError

    def why_not_applied(self, saved: Saved) -> str | None:
        """Why it does not count as run under --apply."""
        return None if self.has_saved(saved) else "the run that --apply names has none"


@dataclass(frozen=True)
class Representation:
    """The features of one encoder, and the ways in which they are pooled."""

    name: str
    poolings: list[str]
    imported: bool = False
    variant_of: str | None = None
    whole_slides: bool = False  # whether it has one row for each slide, and no tiles

    @property
    def has_own_tiles(self) -> bool:
        return not (self.variant_of or self.whole_slides)


@dataclass(frozen=True)
class Run:
    """What is known once the tables are checked and the encoders are settled."""

    options: Parameters
    analyses: list[str]  # those that run
    saved: Saved
    encoders: list[Encoder]  # those that encode slides, variants included
    representations: list[Representation]
    batches: list[Batch]

    @property
    def bag_limits(self) -> BagJob:
        """Every slide has an equal share of --bags_gb."""
        limits, slides = self.options.gecko_methods, sum(len(batch.slide_ids) for batch in self.batches)
        return BagJob(limits.bag_tiles, limits.bags_gb * 1e9 / slides, self.options.seed)
