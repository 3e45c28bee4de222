"""Fit one method on its bags, and embed whole slides with any that are fitted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax
from scipy.stats import zscore
from torch import nn

from pyutils.cohort.genes import variable_genes, with_expression
from pyutils.device import task_device
from pyutils.gecko.anchored import anchored_output
from pyutils.gecko.assessment import Tables
from pyutils.gecko.checkpoint import Checkpoint
from pyutils.gecko.explanations import explanation, slide_output
from pyutils.gecko.fitted import Fitted, SlideVectors, VectorName
from pyutils.gecko.job import Job, as_fitted, baseline_vectors, fit_baseline
from pyutils.gecko.objectives import slide_model
from pyutils.gecko.planning import FEWEST_PATIENTS
from pyutils.gecko.pretraining import pretrain
from pyutils.gecko.sampling import Sampler
from pyutils.gecko.settings import ABMIL, BASELINES, CONCEPPATH, SUPERVISED, WITH_GENES, WITHOUT_NETWORK
from pyutils.gecko.supervised import classifier, fit_classifier, tiles_for
from pyutils.mil.bags import Bag, Bags
from pyutils.mil.supervised import outputs

EMBEDDINGS = ("deep", "concept")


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


def embed_slides(methods: Sequence[Fitted], bags: Bags, slides: Iterable[str]) -> tuple[list[SlideVectors], Tables]:
    """Each method's vectors of those `slides` that are in its split, and the explanations. Each is read once."""
    networks = [
        None if fitted.skipped or fitted.model.method in WITHOUT_NETWORK else restored(fitted.model).to(task_device())
        for fitted in methods
    ]
    vectors: list[SlideVectors] = [defaultdict(dict) for _ in methods]
    tables: Tables = defaultdict(list)
    for slide in slides:
        bag = bags[slide]
        for fitted, network, own in zip(methods, networks, vectors, strict=True):
            if fitted.skipped or slide not in fitted.split.slides.index:
                continue
            found = _embed(fitted, network, slide, bag, tables)
            for name, vector in found.items():
                own[name][slide] = vector
    return vectors, tables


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
    return as_fitted(job, _weights(fit_classifier(job.method, job.bags, job.prior, labelled, seed=job.settings.seed)))


def _weights(model: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.numpy(force=True) for name, value in model.state_dict().items()}


def _standardised_genes(expression: Any, patients: list[str], *, limit: int) -> pd.DataFrame:
    genes = variable_genes(expression, patients, limit=limit, scope="gecko")[0].T
    return pd.DataFrame(zscore(genes.to_numpy()), genes.index, genes.columns)


def _embed(
    fitted: Fitted, network: nn.Module | None, slide: str, bag: Bag, tables: Tables
) -> dict[VectorName, np.ndarray]:
    model = fitted.model
    if model.method in BASELINES:
        return baseline_vectors(model, bag)
    if network and model.method in SUPERVISED:
        scores = softmax(outputs(network, tiles_for(model.method, bag, model.prior)))
        return {("scores", model.method, "deep" if model.method == ABMIL else "concept"): scores}
    scaled = model.prior.unclipped(bag.concept)
    prior, top_k = scaled.clip(0), model.settings.top_k
    output = slide_output(network, bag, prior) if network else anchored_output(bag.deep, prior, top_k=top_k)
    vectors = {("embedding", model.method, name): output[name] for name in EMBEDDINGS if name in output}
    if fitted.explains:
        outside = ((scaled < 0) | (scaled > 1)).mean(axis=1).sum()
        vectors["range", model.method, "concept"] = np.array([len(scaled), outside])
        patient = fitted.split.slides.loc[slide, "patient_id"]
        for name, rows in explanation(slide, patient, bag, output, model.prior, top_k=top_k).items():
            tables[name] += rows
    return vectors
