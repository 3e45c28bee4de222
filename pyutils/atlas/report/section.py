"""The atlas's part of the report."""

from collections.abc import Iterator
from pathlib import Path

from pyutils.atlas.model import save_for_applying
from pyutils.atlas.prototypes import join_prototypes
from pyutils.atlas.report.methods import describe
from pyutils.atlas.report.sharing import AGGREGATES, share
from pyutils.atlas.report.view import AtlasView, atlas_view
from pyutils.display.section import Handed, Named, Renamed, Section
from pyutils.tables.results import Exclusion


def _read(handed: Handed) -> list[AtlasView]:
    prototypes, concepts = handed.files["prototypes"], handed.files["concepts"]
    return [
        atlas_view(folder, prototypes.get(encoder), concepts.get(encoder), handed.memo)
        for encoder, folder in sorted(handed.files["tables"].items())
    ]


def _left_out(atlases: list[AtlasView]) -> Iterator[Exclusion]:
    for atlas in atlases:
        for row in atlas.tables.exclusions:
            yield Exclusion(row.kind, row.id, f"{row.scope} ({atlas.encoder})", row.reason)


def _join(handed: Handed) -> Iterator[Named]:
    for encoder, atlas in handed.files["tables"].items():
        if parts := [file.path for file in handed.named if (file.name, file.owner) == ("prototype_parts", encoder)]:
            join_prototypes(atlas, parts, folder := handed.out / "atlas" / encoder / "prototypes")
            yield Named("atlas", "prototypes", encoder, folder)


def _save(handed: Handed, renamed: Renamed, models: Path) -> None:
    for encoder, folder in handed.files["tables"].items():
        if (folder / "atlas.parquet").exists():
            save_for_applying(folder, renamed, models / "atlas" / encoder)


SECTION = Section(
    name="atlas",
    title="Atlas",
    package=__package__,
    read=_read,
    describe=describe,
    share=share,
    aggregates=AGGREGATES,
    left_out=_left_out,
    sheets=lambda handed: handed.sheets(
        charts="The atlas's charts.",
        gene_summary="The genes that were tested along the atlas.",
        pathways="The pathways that were tested along the atlas.",
        associations="How the atlas's axes go with clinical variables.",
    ),
    join=_join,
    save=_save,
)
