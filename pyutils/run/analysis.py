"""What the plan asks of an analysis, in the order of a run, and what it tells it at each stage."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pyutils.encoders.recipe import Encoder
from pyutils.mil.settings import BagJob
from pyutils.pooling.settings import ReductionJob
from pyutils.run.batches import Batch
from pyutils.run.checking import Checking
from pyutils.run.parameters import Parameters
from pyutils.run.saved import FinishedRun, Saved
from pyutils.task.batch import Entry

NO_TILES = "it needs the features of tiles, and --input has one embedding for each slide or patient"


@dataclass(frozen=True)
class PatientSlides:
    """For work that needs all of one patient's slides together."""

    batch: str
    slides: list[Entry]


@dataclass
class CohortPlan:
    """What is known once the tables are checked, and the files that they name have been looked at."""

    options: Parameters
    skipped: dict[str, str | None]  # by analysis, why it does not run
    saved: Saved
    problems: list[str]
    warnings: list[str]
    targets: int
    models: list[Encoder]  # whose weights are needed
    local_weights: dict[str, str]
    encoders: list[str]  # that encode slides
    tries_models: bool  # whether they are loaded and timed before any slide is opened
    imported: list[str]
    embedded: list[str]  # those of them that came as tables of embeddings
    images: dict[str, list[str]]  # where the examples are, by the table that names them
    spots: dict[str, Entry]
    batches: list[Batch]
    patients: dict[str, PatientSlides]

    @property
    def has_tiles(self) -> bool:
        return not self.embedded or self.embedded != self.imported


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
class Mix:
    """The patients' shares of each kind of an encoder's tiles, which one analysis makes and another scores."""

    encoder: str
    named: bool  # whether the user named the kinds
    alone: list[str]  # the representations of the kinds that are pooled alone


@dataclass(frozen=True)
class Run:
    """What is known once the encoders are settled too."""

    options: Parameters
    analyses: list[str]  # those that run
    saved: Saved
    encoders: list[Encoder]  # those that encode slides, variants included
    representations: list[Representation]
    batches: list[Batch]
    targets: int
    images: Mapping[str, list[str]]
    spots: Mapping[str, Entry]
    checked: Sequence[object]  # what each analysis's `check` returned
    mixes: Sequence[Mix] = field(default_factory=list)

    @property
    def slides(self) -> int:
        return sum(len(batch.slide_ids) for batch in self.batches)

    @property
    def bag_limits(self) -> BagJob:
        """Every slide has an equal share of --bags_gb."""
        limits = self.options.gecko_methods
        return BagJob(limits.bag_tiles, limits.bags_gb * 1e9 / self.slides, self.options.seed)


class Counted(Protocol):
    """An analysis's record of its jobs."""

    @property
    def tasks(self) -> int: ...


class Analysis:
    """Its records reach it again in a list with those of the others, from which `record_of` takes them."""

    name: str
    needs_controls = False
    needs_targets = False  # whether a patient who has none is left out when it runs
    takes_splits = False  # whether it can use a --fold_file that does not test each patient once
    forecast_note = ""  # for --check_only, if it has tasks that cannot be counted yet

    # From the parameters alone.

    def completed(self, options: Parameters) -> Parameters:
        """With those of its defaults that depend on other parameters."""
        return options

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

    def check_settings(self, options: Parameters, tables: Mapping[str, str]) -> object | None:
        """A record of only the parameters that `check` reads, so that no other has the tables checked again."""
        return None

    # Once the tables are read. Every analysis is asked, whether it runs or not.

    def check(self, checking: Checking) -> object | None:
        """Read and store its own tables, if it has any in this run. Returns a record of what its jobs need of them."""
        return None

    def review(self, cohort: CohortPlan, checked: Sequence[object]) -> None:
        """Add the problems and warnings that show only now, and any reason why it cannot run after all."""

    def variants(self, encoders: list[Encoder], checked: Sequence[object]) -> list[Encoder]:
        """The encoders that it needs once more, on other tiles."""
        return []

    def reduction(self, job: ReductionJob, run: Run) -> ReductionJob:
        """With what it needs of an encoder's tiles while they are read."""
        return job

    # Only if it runs, or applies what was saved.

    def mixes(self, run: Run) -> list[Mix]:
        return []

    def jobs(self, run: Run) -> Counted | None:
        """The workflow finds this record in the plan, under the analysis's name."""
        raise NotImplementedError
