"""The built-in controls against people's labels, and whether an embedding can see their error."""

import os
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch

from perf.labelled import Field, accuracy, beside_labels, nucleus_fields, tissue_fields
from perf.mosaic import dinov2
from pyutils.encoders.embedder import Embedder
from pyutils.encoders.networks import load_network
from pyutils.predict.endpoints import Endpoint
from pyutils.predict.permutation_test import PermutationTest
from pyutils.predict.study import Study
from pyutils.stats.adjustment import AdjustedRidge
from pyutils.stats.correlation import rho
from pyutils.stats.permutation import p_value


def mean_embeddings(fields: list[Field]) -> np.ndarray:
    encoder, weights = dinov2()
    embedder = Embedder(encoder, load_network(encoder, weights), torch.device("cpu"), mixed=False)
    return np.array([embedder.embed(torch.tensor(field.tiles[:, 13:237, 13:237])).mean(0).numpy() for field in fields])


def seen_error(rows: pd.DataFrame, embeddings: np.ndarray) -> str:
    """How well the embedding predicts what our measurement has beyond the labels, in fields that it has not seen."""
    ours, truth = (np.sqrt(rows[[name]].to_numpy()) for name in ("ours", "truth"))
    model = AdjustedRidge([embeddings[rows["field"]]], [np.arange(len(rows)) % 5], truth, rows["source"].to_numpy(str))
    observed = rho(model.predict(ours)[:, 0], model.residuals(ours)[:, 0])
    error, sets = model.residuals(ours)[:, 0], rows["source"].to_numpy(str)
    study = Study(pd.DataFrame({"error": error}), pd.Series(), permutations=999)
    null = PermutationTest(model, sets, unexplained=np.asarray).run_all({"error": Endpoint(error)}, study)["error"].null
    return f"ρ = {observed:.2f} (p = {p_value(observed, null):.3f}, {len(rows)} fields)"


@click.command(help=__doc__)
def main() -> None:
    data = Path(os.environ.get("HISTOSIGNAL_TEST_DATA", "../shared/data"))
    untouched = [*nucleus_fields(data / "labelled_second_set"), *tissue_fields(data / "labelled_second_set")]
    click.echo(pd.DataFrame(accuracy(beside_labels(untouched))).to_string(index=False))
    rows = beside_labels(nuclei := list(nucleus_fields(data / "labelled")))
    embeddings = mean_embeddings(nuclei)
    for name, own in rows.groupby("name"):
        click.echo(f"dinov2_small predicts the error of {name} with {seen_error(own, embeddings)}")


if __name__ == "__main__":
    main()
