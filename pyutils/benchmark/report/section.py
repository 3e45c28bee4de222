"""The benchmark's section, which is the same for a first cohort, for saved models and for another tool's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pyutils.benchmark.report.carriers import carriers_figure, summary
from pyutils.benchmark.report.figures import controls_figure, null_figure, uncorrected, with_holm
from pyutils.benchmark.report.genes import genes_of
from pyutils.benchmark.report.methods import describe
from pyutils.benchmark.report.opening import tally
from pyutils.benchmark.report.overview import MOST_GATED, MOST_RANKED, gates_figure, ranking_figure
from pyutils.benchmark.report.paper import answers, sheets
from pyutils.benchmark.report.predictions import prediction_figures
from pyutils.benchmark.report.saving import save
from pyutils.benchmark.report.sharing import AGGREGATES, share
from pyutils.benchmark.report.validation import validation_figures
from pyutils.benchmark.report.view import Benchmark, ControlColumns, Source, Target, is_significant, ranked_targets
from pyutils.benchmark.tables import BenchmarkTables
from pyutils.cohort.controls import BUILT_IN
from pyutils.display.drawing import Drawn, remembered
from pyutils.display.section import Handed, Section
from pyutils.slides.accuracy import ACCURACY
from pyutils.store.memo import Memo
from pyutils.tables.families import FAMILIES, GATES
from pyutils.tables.parquet import stamp_of
from pyutils.tables.results import CONTROLS, PROGRAMMES, TargetsStamp

# The hardest to beat come first.
CONTROL_ORDER = (*sorted(FAMILIES, key=lambda name: -[None, *GATES].index(FAMILIES[name].gate)), "intercept")
# So many targets have their charts in the page, so many also those of `validation.py`, and so many lead it.
MOST_DRAWN, MOST_VALIDATED, MOST_LEADING = 60, 20, 6
UNREAD = {"predictions", "applied_predictions", "fitted", "models", "calibrations", "adjusted_nulls"}


def _read(handed: Handed) -> Benchmark:
    folder, simulated = handed.only("tables"), handed.simulated
    tables = BenchmarkTables.read(folder, *BenchmarkTables.kinds().keys() - UNREAD) if folder else BenchmarkTables()
    source, targets = _source(tables), ranked_targets(tables)
    classes = PROGRAMMES.stamp(handed.cohort / "programmes.parquet", TargetsStamp).classes
    leading = [target.name for target in targets if target.verdict and target.predicted][:MOST_LEADING]
    targets = [
        _illustrated(replace(target, leads=target.name in leading), source, classes.get(target.name, ()), handed)
        for target in targets
    ]
    scored, controls = [target for target in targets if target.measures], _controls(handed)
    judged = [target for target in scored if target.verdict]
    built_in = {name for control in controls if control.source == BUILT_IN for name in control.names}
    return Benchmark(
        tables=tables,
        source=source,
        targets=targets,
        genes=genes_of(tables),
        controls=controls,
        accuracy=[row for row in ACCURACY if row.name in built_in],
        further_permutations=stamp_of(folder / "scores.parquet")["further_permutations"] if folder else 0,
        tally=tally(tables.verdicts),
        most_ranked=MOST_RANKED,
        most_gated=MOST_GATED,
        gates=gates_figure(judged) if judged else None,
        ranking=ranking_figure(scored, source, simulated=simulated) if scored else None,
        unshown=[chart for target in targets[MOST_DRAWN:] for chart in _charts(target.tables, simulated, handed.memo)],
    )


def _source(tables: BenchmarkTables) -> Source:
    if tables.applied_scores or len(tables.applied_genes):
        return Source.SAVED
    return Source.GIVEN if any(row.cell.model == "given" for row in tables.scores) else Source.FITTED


def _controls(handed: Handed) -> list[ControlColumns]:
    columns = CONTROLS.read(handed.cohort / "controls.parquet").group_by(["family", "source", "name"]).aggregate([])
    names = defaultdict(list)
    for family, source, name in sorted(columns.to_pandas().itertuples(index=False)):
        names[family, source].append(name)
    return [ControlColumns(family, source, group) for (family, source), group in names.items()]


def _illustrated(target: Target, source: Source, classes: Sequence[str], handed: Handed) -> Target:
    """With its summary and its figures."""
    memo, rows, is_drawn = handed.memo, target.tables.carriers, target.rank <= MOST_DRAWN
    if target.verdict and target.predicted:
        target = replace(target, summary=summary(target, source))
    carriers = None
    if len(rows) > 1 and (target.leads or is_drawn):
        carriers = remembered(memo, carriers_figure, rows, target.title)
    figures = [carriers] if carriers and not target.leads else []
    if is_drawn and target.verdict and target.measures:
        figures += prediction_figures(target, source, classes, simulated=handed.simulated, memo=memo)
        figures += validation_figures(target, memo) if target.rank <= MOST_VALIDATED else []
    figures += _charts(target.tables, handed.simulated, memo) if is_drawn else []
    return replace(target, carriers=carriers if target.leads else None, figures=figures)


def _charts(tables: BenchmarkTables, simulated: bool, memo: Memo) -> list[Drawn]:
    """One target against the controls, and against chance."""
    plain, unseen = (
        [row for row in tables.scores if row.measures and row.cell.split == split] for split in ("patient", "site")
    )
    encoders = [row for row in plain if row.role == "primary"]
    controls = [row for family in CONTROL_ORDER for row in plain if (row.role, row.features) == ("control", family)]
    if not (tested := encoders or controls):
        return []
    # The variants that were compared with another: an encoder with composition, and GECKO's embeddings.
    compared = {row.features for row in tables.comparisons} - {row.features for row in encoders}
    cells = [*encoders, *(row for row in plain if row.features in compared), *controls]
    nulls = {row.cell: row.rho for row in tables.nulls}
    beside = remembered(memo, controls_figure, uncorrected(cells), uncorrected(unseen), simulated=simulated)
    chance = remembered(
        memo,
        null_figure,
        uncorrected(tested),
        [nulls[row.cell] for row in tested],
        list(map(is_significant, tested)),
        simulated=simulated,
    )
    return [with_holm(beside, [*cells, *unseen]), with_holm(chance, tested)]


SECTION = Section(
    name="benchmark",
    title="Benchmark",
    package=__package__,
    read=_read,
    describe=describe,
    share=share,
    aggregates=AGGREGATES,
    unshown=lambda benchmark: benchmark.unshown,
    sheets=sheets,
    answers=answers,
    save=save,
)
