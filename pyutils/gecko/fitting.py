"""Fit a method on the training side of a split, and make its network again from the weights."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

from pyutils.cohort.genes import variable_genes, with_expression
from pyutils.cohort.stored import read_matrix
from pyutils.device import task_device
from pyutils.gecko.baselines import fit_prototypes
from pyutils.gecko.checkpoint import Checkpoint, load_checkpoint
from pyutils.gecko.concepts import fit_prior
from pyutils.gecko.fitted import Fitted, History, write_fitted
from pyutils.gecko.networks import classifier, slide_model, tiles_for
from pyutils.gecko.pretraining import Sampler, pretrain
from pyutils.gecko.settings import CONCEPPATH, PANTHER, SUPERVISED, WITH_GENES, WITHOUT_NETWORK, Settings, TrainingJob
from pyutils.gecko.splits import FEWEST_PATIENTS, Split, read_split
from pyutils.mil.bags import Bags, staged_bags
from pyutils.mil.supervised import classify
from pyutils.pooling.patients import check_same_recipe, common_recipe
from pyutils.task.files import sha256, staged_code, written_whole


def run_training(job: TrainingJob, inputs: Path, features: Path, work: Path, threads: int, out: Path) -> None:
    """Fit each method on its split, or take its checkpoint for a second cohort, into `<out>/<split>/<method>`.

    `inputs` holds the splits, the concepts or checkpoints, and any expression. `work` is Nextflow's work folder.
    """
    torch.set_num_threads(threads)
    bags, genes = staged_bags(features), inputs / "expression.parquet"
    expression = read_matrix(genes)

    # Fitting the prior reads every bag, and a split's methods share it.
    @cache
    def prepared(split_file: Path, source: Path) -> tuple[Checkpoint, Split]:
        split = read_split(split_file)
        return _for_split(load_checkpoint(source), split, bags, job.settings), split

    for task in job.fits:
        files = inputs / f"{task.split}.parquet", inputs / task.source
        model, split = prepared(*files)
        model, progress = replace(model, method=task.method), None
        if split.scheme == "applied":
            fitted = Fitted(model, split)
        else:
            if task.method not in (*WITHOUT_NETWORK, *SUPERVISED):
                progress = progress_file(model, bags, [*files, genes], work=work)
            fitted = fit(model, split, bags, expression, threads=threads, progress=progress)
        write_fitted(fitted, out / task.split / task.method)
        if progress:
            progress.unlink(missing_ok=True)


def _for_split(model: Checkpoint, split: Split, bags: Bags, settings: Settings) -> Checkpoint:
    """`model` has only the concepts, and gets its prior. For a second cohort it is a finished run's."""
    recipes = [
        common_recipe({slide: bags.stamp(files[slide])["recipe"] for slide in split.slides.index})
        for files in (bags.concept, bags.deep)
    ]
    if split.scheme == "applied":
        for name, before, now in zip(model.encoders, model.recipes, recipes, strict=True):
            check_same_recipe(name, before, now)
        # This cohort's few shots have this run's probe, whichever the saved model had.
        return replace(model, settings=replace(model.settings, probe=settings.probe, standardise=settings.standardise))
    patient_of = split.side(train=True)["patient_id"]
    prior = fit_prior(
        model.prior.concepts, list(patient_of.index), lambda slide: bags[slide].concept, quantile=settings.quantile
    )
    patients = sorted({*patient_of, *model.patients})
    return replace(model, prior=prior, settings=settings, recipes=recipes, patients=patients)


def progress_file(model: Checkpoint, bags: Bags, inputs: Sequence[Path], *, work: Path) -> Path:
    """Where this task saves its epochs, in its own folder.

    The name is a digest of all that training reads. If an interrupted attempt under `work` has left a file of that
    name, the newest is copied there first.
    """
    files = [sha256(file) for file in [*inputs, *staged_code()] if file.exists()]
    stamps = [bags.stamp(file) for file in [*bags.concept.values(), *bags.deep.values()]]
    described = json.dumps([model.method, asdict(model.settings), files, stamps], sort_keys=True)
    path = Path(f"progress-{hashlib.sha256(described.encode()).hexdigest()[:32]}.safetensors")
    if earlier := list(work.glob(f"[0-9a-f][0-9a-f]/*/{path.name}")):
        with written_whole(path) as copy:
            shutil.copy(max(earlier, key=lambda file: file.stat().st_mtime), copy)
    return path


def fit(
    model: Checkpoint,
    split: Split,
    bags: Bags,
    expression: pd.DataFrame | None = None,
    *,
    threads: int = 1,
    progress: Path | None = None,
) -> Fitted:
    """`model` has its method and its prior. Only the training side's slides and expression reach it."""
    patient_of, genes = split.side(train=True)["patient_id"], None
    if model.method == PANTHER:
        prototypes = fit_prototypes(bags, list(patient_of.index), seed=model.settings.seed)
        model = replace(model, weights={"prototypes": prototypes})
    if model.method in WITHOUT_NETWORK:
        return Fitted(model, split)
    if model.method in SUPERVISED:
        return _supervise(model, split, bags)
    if model.method in WITH_GENES:
        patient_of = patient_of[patient_of.isin(with_expression(expression))]
    if (patients := patient_of.nunique()) >= FEWEST_PATIENTS and model.method in WITH_GENES:
        genes = variable_genes(expression, sorted(set(patient_of)), limit=model.settings.genes, scope="gecko")[0].T
        genes = (genes - genes.mean()) / genes.std(ddof=0)
        model = replace(model, genes=list(genes.columns))
    if patients < FEWEST_PATIENTS or (genes is not None and genes.empty):
        reason = f"{patients} training patients have the data that it needs; {FEWEST_PATIENTS} must"
        return Fitted(model, split, History(skipped=reason))
    sampler = Sampler(
        model.method, bags, patient_of.to_dict(), model.prior, genes, model.settings, task_device(), threads
    )
    network, epochs = pretrain(sampler, split.name, progress=progress)
    return Fitted(replace(model, weights=_weights(network)), split, History(list(patient_of.index), epochs))


def _supervise(model: Checkpoint, split: Split, bags: Bags) -> Fitted:
    texts, labelled = model.prior.concepts.has_text, split.side(train=True).dropna(subset="label")
    if model.method == CONCEPPATH and texts.any() != texts.all():
        return Fitted(model, split, History(skipped="it needs all concepts to be texts, or all to be examples"))
    if labelled["label"].nunique() < 2:
        return Fitted(model, split, History(skipped="it needs labels of two classes"))
    network, slides = classify(
        partial(classifier, model.method, bags[labelled.index[0]].deep.shape[1], model.prior),
        lambda slide: tiles_for(model.method, bags[slide], model.prior),
        labelled,
        model.prior.concepts.classes,
        seed=model.settings.seed,
    )
    return Fitted(replace(model, weights=_weights(network)), split, History(slides))


def _weights(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.numpy(force=True) for name, value in network.state_dict().items()}


def restored(model: Checkpoint) -> nn.Module:
    """Every weight must be there."""
    if model.method in SUPERVISED:
        network = classifier(model.method, len(model.weights.get("centre", ())), model.prior)
    else:
        dimensions = model.weights["slide.tiles.0.weight"].shape[1]
        network = slide_model(model.method, dimensions, len(model.prior.low), model.settings)
    network.load_state_dict({name: torch.tensor(array) for name, array in model.weights.items()})
    return network.eval()
