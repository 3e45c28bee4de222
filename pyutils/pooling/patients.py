"""From slides to patients."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from pyutils.store.feature_files import NOT_COMPARED, ORIGIN
from pyutils.store.upgrades import feature_recipe
from pyutils.tables.features import Recipe
from pyutils.tables.parquet import as_matrix
from pyutils.tables.results import REPRESENTATION, STATUS, RepresentationStamp
from pyutils.task.errors import InputError


def usable_slides(status: Path) -> dict[str, str]:
    """The patient of each slide that did not fail."""
    return {row.slide_id: row.patient_id for row in STATUS.rows(status) if row.status == "ok"}


def usable_table(status: Path) -> pd.DataFrame:
    """The rows of those slides, by their ids."""
    return STATUS.read(status).to_pandas().query("status == 'ok'").set_index("slide_id")


def usable_features(folder: Path, status: Path) -> tuple[dict[str, Path], dict[str, str]]:
    """The feature files in `folder` whose slides did not fail, and each such slide's patient."""
    patient_of = usable_slides(status)
    return {path.stem: path for path in folder.glob("*.parquet") if path.stem in patient_of}, patient_of


def common_recipe(recipes: Mapping[str, Recipe]) -> Recipe:
    """The one recipe of these slides. What an imported file does not record (null) conflicts with nothing."""
    recipe: dict[str, object] = {}
    witness: dict[str, str] = {}
    for slide in sorted(recipes):
        for key, value in feature_recipe(recipes[slide]).items():
            if recipe.get(key) is None:
                recipe[key], witness[key] = value, slide
            elif value is not None and value != recipe[key] and key not in ORIGIN:
                raise InputError(
                    f"These features cannot be pooled together: {key} is {recipe[key]} for slide {witness[key]} and "
                    f"{value} for slide {slide}. Make them the same way, or give each kind its own encoder name. "
                    "To encode every slide afresh, run with --reuse none and without -resume."
                )
    return cast(Recipe, recipe)


def check_same_recipe(name: str, fitted: Recipe, current: Recipe) -> None:
    """Refuse features that were made otherwise than those that something saved was fitted on."""
    fitted, current = feature_recipe(fitted), feature_recipe(current)
    for key in sorted({*fitted, *current} - set(NOT_COMPARED)):
        # An imported file may not record these three. Anything else that only one side records is a difference.
        unknown = key in ("made_by", "tile_um", "columns") and None in (fitted.get(key), current.get(key))
        if fitted.get(key) != current.get(key) and not unknown:
            raise InputError(
                f"What was saved for '{name}' comes from features of another recipe: {key} was {fitted.get(key)} "
                f"and is {current.get(key)} here. Make this cohort's features the same way."
            )


def read_representation(path: Path) -> tuple[pd.DataFrame, RepresentationStamp]:
    """`(patients, dimensions)`, with no rows if the pooling was skipped, and what the file says of itself."""
    table = REPRESENTATION.read(path)
    values = as_matrix(table["embedding"]) if len(table) else None
    return pd.DataFrame(values, table["patient_id"].to_pylist()), cast(
        RepresentationStamp, REPRESENTATION.provenance(path)
    )


def read_by_fold(path: Path) -> tuple[dict[int, pd.DataFrame], RepresentationStamp]:
    """The same for a representation that was learned once for each fold."""
    values, stamp = read_representation(path)
    return dict(list(values.groupby(REPRESENTATION.read(path)["fold"].to_numpy()))), stamp


def pool_patients(vectors: Mapping[str, np.ndarray], patient_of: Mapping[str, str]) -> tuple[list[str], np.ndarray]:
    """Sorted patient ids and their `(patients, dimensions)` embeddings. A patient's slides count equally."""
    slides = defaultdict(list)
    for slide in sorted(vectors):
        slides[patient_of[slide]].append(vectors[slide])
    patients = sorted(slides)
    return patients, np.array([np.mean(slides[patient], axis=0) for patient in patients])
