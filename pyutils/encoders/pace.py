"""How long encoding will take, from a timed trial of each model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pyutils.slides.grid import grid_tissue_mm2

# The tissue of a usual diagnostic slide, for those that have not been opened: 10,000 tiles of 112 µm.
USUAL_MM2 = 125
# About as many as --stable_mean encodes of a large slide.
STABLE_TILES = 1000
# Of one core, to read a square millimetre of a JPEG slide at 40×.
READING_SECONDS = 0.15
LONG_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Trial:
    """What one model did on the kind of machine that will encode."""

    precision: str
    tile_seconds: float
    start_seconds: float  # to start Python and load it
    threads: int
    card: str | None = None


@dataclass
class Trials:
    timed: dict[str, Trial] = field(default_factory=dict)  # by tile encoder
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Pass:
    """The encoders that share one size of tile."""

    tile_um: float
    most_tiles: int | None  # of one slide
    trials: Sequence[Trial]

    def seconds(self, areas_mm2: Sequence[float]) -> float:
        """For slides with that much tissue, in one task that has started."""
        tile_mm2 = self.tile_um**2 / 1e6
        tiles = sum(min(area / tile_mm2, self.most_tiles or float("inf")) for area in areas_mm2)
        reading = READING_SECONDS * tile_mm2 / self.trials[0].threads
        return tiles * (reading + sum(trial.tile_seconds for trial in self.trials))


@dataclass(frozen=True)
class Pace:
    """Of a whole run."""

    passes: Sequence[Pass]
    slides: int
    batches: int
    shortcuts: Sequence[str]  # the options that would make it faster

    def forecast(self, areas_mm2: Sequence[float], *, among: int) -> str:
        """For the log, if slides with that much tissue are still to be encoded, `among` so many that were looked at."""
        scale = self.slides / among
        starts = sum(max(trial.start_seconds for trial in each.trials) for each in self.passes)
        seconds = scale * sum(each.seconds(areas_mm2) for each in self.passes) + self.batches * starts
        trial = self.passes[0].trials[0]
        text = f"Encoding takes about {duration(seconds)} on {trial.card or plural(trial.threads, 'core')}"
        text += f", or less if several of its {self.batches} batches run at once." if self.batches > 1 else "."
        if seconds < LONG_SECONDS or trial.card:
            return text
        return f"This run is very long without a GPU. {text} To shorten it: {'; '.join(self.shortcuts)}."

    def by_grids(self, grids: Path, lacking: Sequence[str]) -> str:
        """The same from one batch's folder of grids, of which some slides lack features. Nothing if none does."""
        areas = [grid_tissue_mm2(grids / f"{slide}.parquet") for slide in lacking]
        return self.forecast(areas, among=len(list(grids.glob("*.parquet")))) if lacking else ""


def plural(count: float, unit: str) -> str:
    return f"{count:,g} {unit}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    """Such as `40 minutes` or `2.5 days`."""
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds >= 2 * size), ("second", 1))
    return plural(float(f"{seconds / size:.2g}"), unit)
