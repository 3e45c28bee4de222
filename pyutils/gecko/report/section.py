"""GECKO's part of the report, of `share/` and of `models/`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pyutils.display.section import Handed, Named, Renamed, Section
from pyutils.display.sharing import Safe, group_size, only
from pyutils.gecko.checkpoint import load_checkpoint, save_checkpoint
from pyutils.gecko.report.methods import describe
from pyutils.gecko.report.view import GeckoView, read_view
from pyutils.store.memo import Memo
from pyutils.tables.results import CHART_CONCEPTS, ChartConcept, Exclusion, write_with_tsv

SHARED = "stamp choice words zero full plain chosen contrasts table patients figures accuracy"
SHARED_NOTES = ("training", "attention", "evaluation", "the bags")
STRONGEST = 3


def _share(gecko: GeckoView | None, memo: Memo) -> Safe | None:
    if not gecko:
        return None
    notes = [note for note in gecko.tables.notes if note.what in SHARED_NOTES]
    tables = only(gecko.tables, "concepts attention_tests", notes=notes)
    return only(gecko, SHARED, tables=tables, capped=group_size(gecko.capped) or 0)


def _left_out(gecko: GeckoView | None) -> Iterator[Exclusion]:
    for row in gecko.tables.exclusions if gecko else ():
        yield Exclusion(row.kind, row.id, f"{row.scope} (GECKO)", row.reason)


def chart_concepts(patients: pd.DataFrame, slide_concepts: pd.DataFrame) -> list[ChartConcept]:
    """For each chart, the concepts whose mean lies highest, in standard deviations over the patients."""
    # Without GECKO's weights, which differ from fold to fold.
    unweighted = slide_concepts.assign(value=slide_concepts["value"] / slide_concepts["weight"].clip(1e-12))
    values = unweighted.pivot_table(index="patient_id", columns=["concept", "class"], values="value")
    scores = ((values - values.mean()) / values.std().clip(lower=1e-12)).fillna(0)
    return [
        ChartConcept(chart, rank, concept, label, z, len(members))
        for chart, members in scores.groupby(patients.set_index("patient_id")["chart"])
        for rank, ((concept, label), z) in enumerate(members.mean().nlargest(STRONGEST).items(), 1)
    ]


def _join(handed: Handed) -> Iterator[Named]:
    """The concepts of each chart of each atlas."""
    if not (tables := handed.only("tables")):
        return
    for encoder, atlas in handed.files_of("atlas")["tables"].items():
        rows = chart_concepts(*map(pd.read_parquet, (atlas / "patients.parquet", tables / "slide_concepts.parquet")))
        path = handed.out / "atlas" / encoder / "concepts.parquet"
        write_with_tsv(CHART_CONCEPTS, path, rows, {"features": encoder})
        yield Named("atlas", "concepts", encoder, path)


def _save(handed: Handed, renamed: Renamed, models: Path) -> None:
    """Without the concepts' single examples, which only the baseline `nearest_example` reads."""
    for folder in handed.files["checkpoints"].values():
        # Those of single folds have a hyphen in their names.
        for path in (path for path in folder.glob("*.safetensors") if "-" not in path.name):
            model = load_checkpoint(path)
            concepts = replace(model.prior.concepts, examples=model.prior.concepts.examples[:0])
            model = replace(model, prior=replace(model.prior, concepts=concepts), patients=renamed(model.patients))
            save_checkpoint(model, models / "gecko" / "checkpoints" / path.name)


SECTION = Section(
    name="gecko",
    title="GECKO",
    package=__package__,
    read=read_view,
    describe=describe,
    share=_share,
    aggregates=("gecko",),
    left_out=_left_out,
    sheets=lambda handed: handed.sheets(summary="GECKO and its baselines.", contrasts="Their paired differences."),
    join=_join,
    save=_save,
)
