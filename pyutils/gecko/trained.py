"""Fit one method on its bags, and make its network again from the weights."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from pyutils.cohort.genes import variable_genes, with_expression
from pyutils.device import task_device
from pyutils.gecko.checkpoint import Checkpoint
from pyutils.gecko.fitted import Fitted
from pyutils.gecko.job import Job, as_fitted, fit_baseline
from pyutils.gecko.objectives import slide_model
from pyutils.gecko.planning import FEWEST_PATIENTS
from pyutils.gecko.pretraining import pretrain
from pyutils.gecko.sampling import Sampler
from pyutils.gecko.settings import CONCEPPATH, SUPERVISED, WITH_GENES, WITHOUT_NETWORK
from pyutils.gecko.supervised import classifier, fit_classifier
from pyutils.mil.supervised import kept_aside


def train(job: Job, expression: pd.DataFrame | None, *, threads: int, progress: Path | None) -> Fitted:
    """Only the training side's slides and expression reach the model."""
    if job.method in WITHOUT_NETWORK:
        return fit_baseline(job)
    if job.method in SUPERVISED:
        return _supervise(job)
    patient_of, genes = job.split.side(train=True)["patient_id"], None
    if job.method in WITH_GENES:
        patient_of = patient_of[patient_of.isin(with_expression(expression))]
    if (patients := patient_of.nunique()) >= FEWEST_PATIENTS and job.method in WITH_GENES:
        genes = _standardised_genes(expression, sorted(set(patient_of)), limit=job.settings.genes)
    if patients < FEWEST_PATIENTS or (genes is not None and genes.empty):
        reason = f"{patients} training patients have the data that it needs; {FEWEST_PATIENTS} must"
        return replace(as_fitted(job), skipped=reason)
    sampler = Sampler(
        job.method, job.bags, patient_of.to_dict(), job.prior, genes, job.settings, task_device(), threads
    )
    model, history = pretrain(sampler, progress=progress)
    fitted = as_fitted(job, _weights(model), genes=[] if genes is None else list(genes.columns))
    return replace(fitted, history=history, trained_on=list(patient_of.index))


def restored(saved: Checkpoint) -> nn.Module:
    """Every weight must be there."""
    if saved.method in SUPERVISED:
        model = classifier(saved.method, len(saved.weights.get("centre", ())), saved.prior)
    else:
        dimensions = saved.weights["slide.tiles.0.weight"].shape[1]
        model = slide_model(saved.method, dimensions, len(saved.prior.low), saved.settings)
    model.load_state_dict({name: torch.tensor(array) for name, array in saved.weights.items()})
    return model.eval()


def _supervise(job: Job) -> Fitted:
    texts = job.prior.concepts.has_text
    if job.method == CONCEPPATH and texts.any() != texts.all():
        return replace(as_fitted(job), skipped="it needs all concepts to be texts, or all to be examples")
    labelled = job.split.side(train=True).dropna(subset="label")
    if labelled["label"].nunique() < 2:
        return replace(as_fitted(job), skipped="it needs labels of two classes")
    aside = kept_aside(labelled["patient_id"], labelled["label"], seed=job.settings.seed)
    model = fit_classifier(job.method, job.bags, job.prior, labelled, aside, seed=job.settings.seed)
    return replace(as_fitted(job, _weights(model)), trained_on=list(labelled.index[~aside]))


def _weights(model: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.numpy(force=True) for name, value in model.state_dict().items()}


def _standardised_genes(expression: Any, patients: list[str], *, limit: int) -> pd.DataFrame:
    genes = variable_genes(expression, patients, limit=limit, scope="gecko")[0].T
    return (genes - genes.mean()) / genes.std(ddof=0)
