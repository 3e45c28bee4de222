"""Which tile features each slide encoder reads, and what must be encoded for it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.recipe import Encoder
from pyutils.readers.samplesheet import SlideRow
from pyutils.tables.features import Recipe


def slide_models(wanted: list[Encoder], encoders: list[Encoder], rows: list[SlideRow]) -> list[Encoder]:
    """The `wanted` slide encoders, and the tile encoders that only they need."""
    at_hand = {row.encoder for row in rows if row.features} | {encoder.name for encoder in encoders}
    lacking = {model.over for model in wanted} - at_hand if any(row.slide for row in rows) else ()
    return [*wanted, *(CATALOGUE[name] for name in sorted(map(str, lacking)))]


def unserved(wanted: list[Encoder], imported: Collection[str], *, has_slides: bool) -> Iterator[str]:
    for model in wanted:
        if not has_slides and model.over not in imported:
            yield (
                f"--slide_encoders: {model.name} reads features of {model.over}, and --input has none of that name. "
                "Give the slides, or such features."
            )


def tiles_read(
    models: list[Encoder], encoders: list[Encoder], imported: Collection[str], stored: Mapping[str, Recipe]
) -> tuple[dict[str, str], list[Encoder]]:
    """By slide encoder, the name of its tile features; and the encoders of those that are not among `encoders`.

    Tiles are cropped as its makers did, unless the `stored` recipe of it or of its tiles is of whole ones.
    """
    by_name, read, added = {model.name: model for model in models}, {}, {}
    for model, over in ((model, model.over) for model in models if model.over):
        recipe = stored.get(model.name) or stored.get(tiles_name(model))
        crop = model.crop_px if not recipe or "crop_px" in recipe else None
        same = (e.name for e in encoders if over in (e.name, e.variant_of) and round(e.tile_um) == model.tile_um)
        if not (name := over if over in imported else None if crop else next(same, None)):
            variant = by_name[over].on_tiles_of(model.tile_um, name=(name := tiles_name(model)))
            added[name] = (
                replace(variant, tile_px=model.tile_px, tile_mpp=model.tile_mpp, crop_px=crop) if crop else variant
            )
        read[model.name] = name
    return read, list(added.values())


def tiles_name(slide_encoder: Encoder) -> str:
    """Of the tile features that are encoded for it alone."""
    return f"{slide_encoder.over}@{slide_encoder.tile_um:g}um"
