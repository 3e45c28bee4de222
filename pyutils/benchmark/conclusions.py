"""Join what the tasks found: correct for the number of tests, and give each target its verdict."""

from dataclasses import replace

from pyutils.benchmark.selection import best_encoders, decoders
from pyutils.benchmark.tables import BenchmarkTables
from pyutils.predict.study import Study
from pyutils.tables.families import GATES, KNOWN
from pyutils.tables.names import TYPE_MIX
from pyutils.verdict.conclusions import gate_scores, verdict_of, with_known_gate
from pyutils.verdict.scores import corrected
from pyutils.verdict.tables import Skipped, VerdictRow
from pyutils.verdict.wording import standing

GATED = {family for families in GATES.values() for family in families}


def conclude(tables: BenchmarkTables, study: Study) -> BenchmarkTables:
    """Every task's tables, with what needs all of them."""
    tables = _corrected(BenchmarkTables.joined([tables, best_encoders(tables, study), decoders(tables, study)]), study)
    verdicts, survival = [], []
    for target, rows in tables.by("target").items():
        for score in (row for row in rows.model_scores if row.split == "patient"):
            knowing = study.knowing(target)
            verdicts.append(_with_strongest_control(verdict_of(score, rows, knowing), rows, knowing))
            survival += [with_known_gate(row, gate_scores(rows, score.features)) for row in rows.survival]
    # A signal that was not shown has no carriers: its shares would be those of noise.
    predicted = {row.target for row in verdicts if row.predicted}
    carriers, skipped = [row for row in tables.carriers if row.target in predicted], list(dict.fromkeys(tables.skipped))
    if study.targets.shape[1] and not verdicts:
        skipped.append(Skipped("the verdicts", "there is no embedding, so only the controls were run"))
    return replace(tables, verdicts=verdicts, survival=survival, carriers=carriers, skipped=skipped)


def shown_signals(tables: BenchmarkTables, encoder: str) -> list[str]:
    """The targets that are predicted, and by that encoder too. The highest ρ comes first."""
    predicted = {row.target for row in tables.verdicts if row.predicted}
    rows = (row for row in tables.scores if row.features == encoder and row.target in predicted)
    plain = (
        row for row in rows if (row.cell.split, row.cell.pooling) == ("patient", "mean") and row.cell.model != "graph"
    )
    scores = {row.target: row.measures.rho for row in plain if row.measures and row.measures.rho}
    return sorted((target for target in scores if scores[target].low > 0), key=lambda target: -scores[target].value)


def _corrected(tables: BenchmarkTables, study: Study) -> BenchmarkTables:
    # Embeddings that were pretrained on the folds take no part in the verdict, and are corrected among themselves.
    pretrained = {row.features for row in tables.scores if row.cell.pooling == "gecko"}
    controls = ("intercept", KNOWN, TYPE_MIX, *study.controls)
    return replace(
        tables,
        scores=corrected(tables.scores, lambda row: (row.role, row.cell.split)),
        model_scores=corrected(tables.model_scores),
        ceilings=corrected(tables.ceilings),
        best_encoders=corrected(tables.best_encoders),
        adjusted=corrected(tables.adjusted, lambda row: (row.gate, row.features in pretrained)),
        comparisons=corrected(
            tables.comparisons, lambda row: (row.against in controls and row.against, row.features in pretrained)
        ),
    )


def _with_strongest_control(verdict: VerdictRow, tables: BenchmarkTables, study: Study) -> VerdictRow:
    usable = GATED.intersection(study.controls_of(verdict.target))
    rivals = (
        row for row in tables.scores if (row.role, row.cell.split) == ("control", "patient") and row.features in usable
    )
    best = min(rivals, key=lambda row: standing(row.measures), default=None)
    if not (best and best.measures and best.measures.rho):
        return verdict
    return replace(verdict, strongest_control=best.features, rho_control=best.measures.rho.value)
