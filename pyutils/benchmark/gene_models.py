"""A model for each gene, fitted on the whole cohort, and their use on another."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import t as student

from pyutils.benchmark.genes import usable_genes
from pyutils.benchmark.harness import Competitor
from pyutils.cohort.genes import symbols
from pyutils.cohort.targets import MIN_PATIENTS, gene_columns
from pyutils.pooling.patients import check_same_recipe
from pyutils.stats.correlation import spearman
from pyutils.stats.ridge import WholeRidge
from pyutils.store.recognition import recognised
from pyutils.tables.parquet import Kind, Row, as_lists, as_matrix
from pyutils.tables.results import REAL, TEXT

GENE_MODELS = Kind(
    "gene_models", pa.schema({"gene": TEXT, "penalty": REAL, "intercept": REAL, "weights": pa.list_(pa.float32())})
)
GENES_AT_ONCE = 2048


def write_gene_models(path: Path, embedding: Competitor, values: pd.DataFrame, *, recipe: Mapping[str, Any]) -> None:
    """Of `(patients, genes)` log expression. Too few patients give a table with no rows."""

    def parts() -> Iterator[Row]:
        features = embedding.values.loc[values.index].to_numpy(float)
        ridge, centre = WholeRidge(features, components=embedding.components), features.mean(axis=0)
        for start in range(0, values.shape[1], GENES_AT_ONCE):
            own = values.iloc[:, start : start + GENES_AT_ONCE]
            models = ridge.fit(own.to_numpy())
            weights = np.array([model.weights for model in models], np.float32)
            # From the weights as they are stored, so that their rounding does not shift the mean.
            intercepts = own.mean().to_numpy() - weights @ centre
            penalties = [model.penalty for model in models]
            yield {"gene": list(own), "penalty": penalties, "intercept": intercepts, "weights": as_lists(weights)}

    about = {"features": embedding.features, "recipe": recipe, "patients": list(values.index)}
    GENE_MODELS.write_parts(path, parts() if len(values) >= MIN_PATIENTS else (), about)


def predict_genes(path: Path, features: pd.DataFrame, recipe: Mapping[str, Any]) -> pd.DataFrame:
    """`(patients, genes)`, on the scale of the expression that the models were fitted to."""
    about, models = GENE_MODELS.provenance(path), GENE_MODELS.read(path)
    check_same_recipe(about["features"], about["recipe"], recipe)
    if not len(models):
        return pd.DataFrame(index=features.index)
    predicted = features.to_numpy(float) @ as_matrix(models["weights"]).T + models["intercept"].to_numpy()
    return pd.DataFrame(predicted, features.index, models["gene"].to_pylist())


def write_predicted(path: Path, predicted: pd.DataFrame, about: Mapping[str, Any]) -> None:
    """A column for each gene, as an expression table has."""
    kind = Kind("predicted_expression", pa.schema({"patient_id": TEXT} | dict.fromkeys(predicted, pa.float32())))
    kind.write(path, {"patient_id": list(predicted.index)} | dict(predicted.astype(np.float32).items()), about)


def evaluate_genes(
    path: Path, predicted: pd.DataFrame, expression: pd.DataFrame, means: Sequence[Path] = ()
) -> list[Row]:
    """Among the patients of the `means` whom the models were not fitted on. p is one-sided, from Student's t."""
    about = GENE_MODELS.provenance(path)
    new = predicted.index.difference(recognised(about["patients"], means))
    measured, _ = usable_genes(expression, list(expression), new)
    columns = gene_columns(list(measured)) if len(measured) >= MIN_PATIENTS else {}
    rows = [{"gene": gene, "symbol": symbol} for gene, symbol in zip(predicted, symbols(predicted), strict=True)]
    places = [columns.get(row["gene"].upper()) or columns.get(row["symbol"].upper()) for row in rows]
    matched = {at: place[0] for at, place in enumerate(places) if place}
    results: dict[int, Row] = {}
    if matched:
        scores = spearman(
            predicted.loc[measured.index].to_numpy()[:, list(matched)], measured.to_numpy()[:, list(matched.values())]
        )
        p = student.sf(scores * np.sqrt((len(measured) - 2) / (1 - scores**2).clip(1e-12)), len(measured) - 2)
        results = {at: {"n": len(measured), "rho": r, "p": own} for at, r, own in zip(matched, scores, p, strict=True)}
    unscored = {"reason": f"it must be measured, and vary, in {MIN_PATIENTS} patients who are new to the model"}
    return [row | {"features": about["features"]} | results.get(at, unscored) for at, row in enumerate(rows)]
