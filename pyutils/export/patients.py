"""Patient embeddings as AnnData."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

from pyutils.pooling.patients import read_representation
from pyutils.tables.results import PATIENTS, TARGETS
from pyutils.task.files import written_whole


def write_anndata(representation: Path, cohort: Path, path: Path) -> None:
    data = patients_as_anndata(representation, cohort)
    with pd.option_context("future.infer_string", False), written_whole(path) as partial:
        data.write_h5ad(partial)


def patients_as_anndata(representation: Path, cohort: Path) -> anndata.AnnData:
    """`X` is `(patients, dimensions)`. `obs` has the cohort's columns, and each target as `target_<name>`.

    That of survival is the time, with `target_<name> event` beside it.
    """
    values, stamp = read_representation(representation)
    obs = PATIENTS.frame(cohort / "patients.parquet").set_index("patient_id").loc[values.index]
    targets = TARGETS.frame(cohort / "targets.parquet")
    timed = targets.dropna(subset="event") if "event" in targets else targets[:0].assign(event=0)
    events = timed.assign(target=timed["target"] + " event", value=timed["event"].astype(float))
    targets = pd.concat([targets, events]).pivot(index="patient_id", columns="target", values="value")
    for name, classes in TARGETS.provenance(cohort / "targets.parquet").get("classes", {}).items():
        if len(classes) > 2 and name in targets:
            targets[name] = pd.Categorical.from_codes(
                targets[name].fillna(-1).astype(int), pd.Index(classes, dtype=object)
            )
    # A slash would make a group in HDF5.
    obs = obs.join(targets.rename(columns=lambda name: f"target_{name}".replace("/", "\N{DIVISION SLASH}")))
    # Plain strings, which every version of anndata reads.
    with pd.option_context("future.infer_string", False):
        obs.index = pd.Index(list(obs.index), dtype=object, name="patient_id")
        for name in ("site", "reason"):
            obs[name] = pd.Categorical(
                obs[name].astype(object), pd.Index(sorted(obs[name].dropna().unique()), dtype=object)
            )
        return anndata.AnnData(values.to_numpy(np.float32), obs=obs, uns={"histosignal": json.dumps(stamp)})
