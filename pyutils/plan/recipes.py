"""Settle how each encoder reads and computes, so that new features match stored ones or a saved model's."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from pyutils.encoders.geometry import Geometry
from pyutils.encoders.settings import EncodingOptions
from pyutils.store.feature_files import NOT_COMPARED
from pyutils.store.upgrades import feature_recipe
from pyutils.tables.features import Recipe


@dataclass(frozen=True)
class Numbers:
    precisions: dict[str, str]  # by encoder; float32 for one that is not named
    resampling: str
    notes: list[str]


def settle_numbers(options: EncodingOptions, machine: Mapping[str, str], stored: Mapping[str, Recipe]) -> Numbers:
    """Where an option is `auto`, the `stored` recipes decide. `machine` is the precision that it would choose."""
    kept = {name: recipe["precision"] for name, recipe in stored.items()} if options.precision == "auto" else {}
    resampling = options.resampling
    if resampling == "auto":
        resampling = "area" if any(recipe["resampling"] == "area" for recipe in stored.values()) else "lanczos"
    notes = [
        f"Encoder {name} stays in {precision}, like its stored features. This machine would choose {machine[name]}; "
        "--precision decides."
        for name, precision in kept.items()
        if machine.get(name, precision) != precision
    ]
    return Numbers({**machine, **kept}, resampling, notes)


def unlike_saved(geometries: Iterable[Geometry], saved: Mapping[str, Recipe]) -> Iterator[str]:
    """A message for each way in which this run would make features otherwise than the saved models' were made."""
    for geometry in geometries:
        for name in geometry.wanted.recipes.keys() & saved.keys():
            before, planned = feature_recipe(saved[name]), geometry.tiling.recipe | geometry.wanted.recipes[name]
            # A stub run has not read the weights, and so knows less of the encoder.
            keys = planned if planned["weights_sha256"] else ("resampling", "pixel_version", "loader_version")
            if "weights_sha256" not in before:
                yield f"--apply: its features of '{name}' were made elsewhere. Give this cohort's, made the same way."
            elif differing := [key for key in keys if key not in NOT_COMPARED and before.get(key) != planned.get(key)]:
                key = differing[0]
                remedy = f"Leave out --{key}." if key == "resampling" else "Make the features as that run did."
                yield (
                    f"--apply: its models of '{name}' were fitted on features whose {key} is {before.get(key)}, and "
                    f"this run's would be {planned.get(key)}. {remedy}"
                )
