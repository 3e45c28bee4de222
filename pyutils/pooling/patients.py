"""From slides to patients."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyutils.tables.features import FEATURES
from pyutils.tables.parquet import as_matrix
from pyutils.tables.results import REPRESENTATION, STATUS
from pyutils.task.errors import InputError

# These may differ between two cohorts' features: the weights' digest covers the first two, and the rest is noise.
NOT_COMPARED = ("source", "revision", "precision", "seed")


def usable_features(folder: Path, status: Path) -> tuple[dict[str, Path], dict[str, str]]:
    """The feature files in `folder` whose slides did not fail, and each such slide's patient."""
    patient_of = {
        row["slide_id"]: row["patient_id"] for row in STATUS.read(status).to_pylist() if row["status"] == "ok"
    }
    return {path.stem: path for path in folder.glob("*.parquet") if path.stem in patient_of}, patient_of


def shared_recipe(files: Mapping[str, Path]) -> dict[str, Any]:
    """The recipe of these slides' features. What an imported file does not record (null) conflicts with nothing."""
    recipe: dict[str, Any] = {}
    witness: dict[str, str] = {}
    for slide, path in sorted(files.items()):
        for key, value in FEATURES.provenance(path)["recipe"].items():
            if recipe.get(key) is None:
                recipe[key], witness[key] = value, slide
            elif value is not None and value != recipe[key]:
                raise InputError(
                    f"These features cannot be pooled together: {key} is {recipe[key]} for slide {witness[key]} and "
                    f"{value} for slide {slide}. Make them the same way, or give each kind its own encoder name. "
                    "To encode every slide afresh, run with --reuse none and without -resume."
                )
    return recipe


def check_same_recipe(name: str, fitted: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Refuse features that were made otherwise than those that something saved was fitted on."""
    for key in sorted({*fitted, *given} - set(NOT_COMPARED)):
        # An imported file may not record these two. Anything else that only one side records is a difference.
        unknown = key in ("made_by", "tile_um") and None in (fitted.get(key), given.get(key))
        if fitted.get(key) != given.get(key) and not unknown:
            raise InputError(
                f"What was saved for '{name}' comes from features of another recipe: {key} was {fitted.get(key)} "
                f"and is {given.get(key)} here. Make this cohort's features the same way."
            )


def read_representation(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """`(patients, dimensions)`, with no rows if the pooling was skipped, and what the file says of itself."""
    table = REPRESENTATION.read(path)
    values = as_matrix(table["embedding"]) if len(table) else None
    return pd.DataFrame(values, table["patient_id"].to_pylist()), REPRESENTATION.provenance(path)


def read_by_fold(path: Path) -> tuple[dict[int, pd.DataFrame], dict[str, Any]]:
    """The same for a representation that was learned once for each fold."""
    values, about = read_representation(path)
    return dict(list(values.groupby(REPRESENTATION.read(path)["fold"].to_numpy()))), about


def pool_patients(
    files: Mapping[str, Path], patient_of: Mapping[str, str], method: Callable[[Path], np.ndarray]
) -> tuple[list[str], np.ndarray]:
    """Sorted patient ids and their `(patients, dimensions)` embeddings. A patient's slides count equally.

    One slide is in memory at a time.
    """
    slides = defaultdict(list)
    for slide, path in sorted(files.items()):
        slides[patient_of[slide]].append(path)
    patients = sorted(slides)
    return patients, np.array([np.mean([method(path) for path in slides[patient]], axis=0) for patient in patients])
