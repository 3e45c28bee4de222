"""What the steps that open slides need to forecast the time of the whole run."""

from collections.abc import Iterator, Mapping

from pyutils.encoders.geometry import Geometry
from pyutils.encoders.pace import STABLE_TILES, Pace, Pass, Trial
from pyutils.encoders.recipe import Encoder
from pyutils.run.analysis import CohortPlan

# A model that is wider than this is a ViT-L or larger.
SMALL_WIDTH = 768


def pace_of(
    cohort: CohortPlan, geometries: Mapping[str, Geometry], encoders: list[Encoder], timed: Mapping[str, Trial]
) -> Pace | None:
    if not encoders or not timed:
        return None
    trials = {encoder.name: timed[encoder.variant_of or encoder.name] for encoder in encoders}
    limits = (cohort.options.tiling.max_tiles, STABLE_TILES * cohort.options.encoding.stable_mean)
    most_tiles = min(filter(None, limits), default=None)
    passes = [
        Pass(geometry.tiling.tile_um, most_tiles, [trials[name] for name in geometry.wanted.keys])
        for geometry in geometries.values()
    ]
    sizes = [len(batch.slides) for batch in cohort.batches if batch.slides]
    return Pace(passes, sum(sizes), len(sizes), list(_shortcuts(cohort, encoders)))


def _shortcuts(cohort: CohortPlan, encoders: list[Encoder]) -> Iterator[str]:
    yield "-profile gpu"
    if not cohort.options.encoding.stable_mean:
        yield "--stable_mean, which encodes about a thousand tiles of each slide"
    if any((encoder.width or 0) > SMALL_WIDTH for encoder in encoders):
        yield "a smaller model, such as --encoders h0_mini or phikon"
    yield "--max_tiles"
