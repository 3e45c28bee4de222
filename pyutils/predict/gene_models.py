"""A model for each gene, fitted on the whole cohort, and their use on another."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.pooling.patients import check_same_recipe
from pyutils.predict.competitor import Competitor
from pyutils.stats.ridge import WholeRidge
from pyutils.tables.features import Recipe
from pyutils.tables.parquet import Table, as_lists, as_matrix, stamp
from pyutils.task.files import written_whole

GENES_AT_ONCE = 2048


@dataclass(frozen=True)
class GeneModel:
    gene: str
    penalty: float
    intercept: float
    weights: Annotated[np.ndarray, pa.list_(pa.float32())]


@dataclass(frozen=True)
class GeneModelsStamp:
    features: str
    recipe: Recipe
    patients: Sequence[str]  # whom they were fitted on


GENE_MODELS = Table("gene_models", GeneModel)


def write_gene_models(path: Path, embedding: Competitor, values: pd.DataFrame, *, recipe: Recipe) -> None:
    """Of `(patients, genes)` log expression. Too few patients give a table with no rows."""

    def parts() -> Iterator[object]:
        features = embedding.values.loc[values.index].to_numpy(float)
        ridge, centre = WholeRidge(features, components=embedding.components), features.mean(axis=0)
        for start in range(0, values.shape[1], GENES_AT_ONCE):
            genes = values.iloc[:, start : start + GENES_AT_ONCE]
            models = ridge.fit(genes.to_numpy())
            weights = np.array([model.weights for model in models], np.float32)
            # From the weights as they are stored, so that their rounding does not shift the mean.
            intercepts = genes.mean().to_numpy() - weights @ centre
            penalties = [model.penalty for model in models]
            yield {"gene": list(genes), "penalty": penalties, "intercept": intercepts, "weights": as_lists(weights)}

    described = GeneModelsStamp(embedding.features, recipe, list(values.index))
    GENE_MODELS.write_parts(path, parts() if len(values) >= MIN_PATIENTS else (), asdict(described))


def predict_genes(path: Path, features: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """`(patients, genes)`, on the scale of the expression that the models were fitted to."""
    fitted, models = GENE_MODELS.stamp(path, GeneModelsStamp), GENE_MODELS.read(path)
    check_same_recipe(fitted.features, fitted.recipe, recipe)
    if not len(models):
        return pd.DataFrame(index=features.index)
    predicted = features.to_numpy(float) @ as_matrix(models["weights"]).T + models["intercept"].to_numpy()
    return pd.DataFrame(predicted, features.index, models["gene"].to_pylist())


def write_predicted(path: Path, predicted: pd.DataFrame, *, features: str) -> None:
    """A column for each gene, as an expression table has."""
    columns = {"patient_id": pa.array(predicted.index, pa.string())} | dict(predicted.astype(np.float32).items())
    with written_whole(path) as partial:
        metadata = stamp("predicted_expression", {"features": features})
        pq.write_table(pa.table(columns, metadata=metadata), partial, compression="zstd")
