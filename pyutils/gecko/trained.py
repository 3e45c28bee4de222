"""One trained method on one split: pretrain or load it, then embed, evaluate and explain."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.stats import zscore
from torch import nn

from pyutils.cohort.genes import variable_genes, with_expression
from pyutils.gecko.checkpoint import Checkpoint
from pyutils.gecko.evaluation import fit_probes, probe_rows, zero_rows
from pyutils.gecko.explanations import cautions, explanation, slide_output, smooth_rank
from pyutils.gecko.job import Job, Tables, score_rows
from pyutils.gecko.objectives import WITH_GENES, slide_model
from pyutils.gecko.planning import FEWEST_PATIENTS
from pyutils.gecko.probes import Probe, concept_accuracy
from pyutils.gecko.sampling import Sampler
from pyutils.gecko.training import pretrain

EMBEDDINGS = ("deep", "concept")

# By embedding and slide.
Vectors = dict[str, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Trained:
    tables: Tables
    vectors: Vectors
    checkpoint: Checkpoint | None = None


def train_and_evaluate(job: Job, expression: pd.DataFrame | None, *, threads: int, progress: Path | None) -> Trained:
    """Only the training side's slides and expression reach the model."""
    split, patient_of, genes = job.split, job.split.side(train=True)["patient_id"], None
    if job.method in WITH_GENES:
        patient_of = patient_of[patient_of.isin(with_expression(expression))]
    if (patients := patient_of.nunique()) >= FEWEST_PATIENTS and job.method in WITH_GENES:
        genes = _standardised_genes(expression, sorted(set(patient_of)), limit=job.settings.genes)
    if patients < FEWEST_PATIENTS or (genes is not None and genes.empty):
        reason = f"{patients} training patients have the data that it needs; {FEWEST_PATIENTS} must"
        return Trained(
            {"notes": [{"what": f"{job.method} in {split.name}", "status": "skipped", "reason": reason}]}, {}
        )
    sampler = Sampler(job.method, job.bags, patient_of.to_dict(), job.prior, genes, job.settings, _device(), threads)
    model, history = pretrain(sampler, progress=progress)

    tables, vectors = _embed(job, model)
    history[-1]["smooth_rank"] = smooth_rank(np.array([vectors["deep"][slide] for slide in patient_of.index]))
    tables["training"] = [{"method": job.method, "split": split.name} | row for row in history]
    train = {name: split.patients(own, train=True) for name, own in vectors.items()}
    probes = fit_probes(train, split.labels(train=True), job.prior.concepts.classes, job.settings)
    _evaluate(job, vectors, probes, tables)
    checkpoint = Checkpoint(
        job.method,
        {name: value.numpy(force=True) for name, value in model.state_dict().items()},
        job.prior,
        probes,
        job.settings,
        job.encoders,
        job.recipes,
        sorted({*split.side(train=True)["patient_id"], *job.example_patients}),
        job.examples,
        [] if genes is None else list(genes.columns),
    )
    return Trained(tables, vectors, checkpoint)


def apply_checkpoint(job: Job, saved: Checkpoint) -> Trained:
    model = restored(saved).to(_device())
    tables, vectors = _embed(job, model)
    _evaluate(job, vectors, saved.probes, tables)
    return Trained(tables, vectors)


def restored(saved: Checkpoint) -> nn.Module:
    """Every weight must be there."""
    dimensions = saved.weights["slide.tiles.0.weight"].shape[1]
    model = slide_model(saved.method, dimensions, len(saved.prior.low), saved.settings)
    model.load_state_dict({name: torch.tensor(array) for name, array in saved.weights.items()})
    return model.eval()


def _device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _standardised_genes(expression: Any, patients: list[str], *, limit: int) -> pd.DataFrame:
    genes = variable_genes(expression, patients, limit=limit, scope="gecko")[0].T
    return pd.DataFrame(zscore(genes.to_numpy()), genes.index, genes.columns)


def _embed(job: Job, model: nn.Module) -> tuple[Tables, Vectors]:
    tables: Tables = defaultdict(list)
    vectors: Vectors = defaultdict(dict)
    explained, top_k = job.method == "gecko" and job.split.scheme in ("all", "applied"), job.settings.top_k
    sizes, outside = [], 0.0
    for slide, patient in job.split.slides["patient_id"].items():
        bag = job.bags[slide]
        scaled = job.prior.unclipped(bag.concept)
        output = slide_output(model, bag, scaled.clip(0))
        for name in EMBEDDINGS:
            if name in output:
                vectors[name][slide] = output[name]
        if explained:
            sizes.append(len(scaled))
            outside += ((scaled < 0) | (scaled > 1)).mean(axis=1).sum()
            for name, rows in explanation(slide, patient, bag, output, job.prior, top_k=top_k).items():
                tables[name] += rows
    if explained:
        found = cautions(sizes, outside / sum(sizes), top_k=top_k, new=job.split.scheme == "applied")
        tables["notes"] += [{"what": what, "status": "note", "reason": reason} for what, reason in found]
    return tables, vectors


def _evaluate(job: Job, vectors: Vectors, probes: dict[str, Probe], tables: Tables) -> None:
    split, concepts = job.split, job.prior.concepts
    tables["predictions"] += probe_rows(split, job.method, vectors, concepts.classes, job.settings, full=probes)
    if "concept" not in vectors:
        return
    scores = {slide: concepts.zero_scores(own[None])[0] for slide, own in vectors["concept"].items()}
    tables["predictions"] += zero_rows(split, job.method, "concept", scores)
    tables["scores"] += score_rows(job, job.method, scores)
    if len(labels := split.labels(train=False)):
        values = split.patients(vectors["concept"], train=False).loc[labels.index].to_numpy()
        rows = concept_accuracy(values, labels, concepts, probes.get("concept"))
        tables["concept_accuracy"] += [{"method": job.method, "fold": split.fold} | row for row in rows]
