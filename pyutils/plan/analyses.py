"""The analyses, and which of them a run does. No other part of the plan names one."""

from collections.abc import Collection, Mapping

from pyutils.atlas.plan import Atlas, AtlasCheck, AtlasJobs
from pyutils.benchmark.plan import Benchmark, BenchmarkJobs
from pyutils.gecko.plan import Gecko, GeckoFindings, GeckoJobs
from pyutils.gecko.settings import Choices
from pyutils.run.analysis import Analysis
from pyutils.run.parameters import Parameters
from pyutils.run.saved import FinishedRun, Saved
from pyutils.spatial.plan import Spatial, SpatialJobs
from pyutils.task.errors import InputError
from pyutils.tissues.plan import TissueFindings, TissueJobs, Tissues

ANALYSES = (Benchmark(), Tissues(), Atlas(), Gecko(), Spatial())
# Their records, which go from task to task as JSON. In each line, no two may have the same fields.
CheckSettings = AtlasCheck | Choices
CheckResult = TissueFindings | GeckoFindings
AnalysisJobs = BenchmarkJobs | TissueJobs | AtlasJobs | GeckoJobs | SpatialJobs


def lacking(analysis: Analysis, options: Parameters) -> str | None:
    """A simulated cohort has everything."""
    return None if options.simulated else analysis.lacking(options)


def why_skipped(analysis: Analysis, options: Parameters, saved: Saved) -> str | None:
    if options.files.apply:
        return analysis.why_not_applied(saved)
    return lacking(analysis, options) if analysis.is_chosen(options) else f"--analyses is {options.files.analyses}"


def saved_by(finished: FinishedRun, text: str, wanted: Collection[str]) -> Saved:
    """Only from the analyses that the folder's last run did. Files of any other are left from a run before it."""
    last, saved = (
        finished.parameters,
        Saved(finished.weights, finished.training_files(), cohort=finished.cohort_files()),
    )
    for analysis in ANALYSES:
        if analysis.name in wanted and not last.files.apply and not why_skipped(analysis, last, saved):
            analysis.take_saved(finished, saved)
    if not any(analysis.has_saved(saved) for analysis in ANALYSES):
        raise InputError(
            f"--apply: '{text}' has no model or atlas from its last run. "
            "Give the --outdir of a finished analysis of an encoder."
        )
    return saved


def at_work(skipped: Mapping[str, str | None], saved: Saved) -> list[Analysis]:
    """Those that run, and those that only apply what was saved."""
    return [analysis for analysis in ANALYSES if not skipped[analysis.name] or analysis.has_saved(saved)]
