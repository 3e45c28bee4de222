"""GECKO's steps that need torch. Each is one task of the pipeline."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from pyutils.cohort.stored import read_matrix
from pyutils.gecko.attempts import progress_file
from pyutils.gecko.checkpoint import Checkpoint
from pyutils.gecko.embedding import embed_slides
from pyutils.gecko.fitted import SlideVectors, read_fitted, write_fitted, write_vectors
from pyutils.gecko.job import Job, as_fitted, read_job
from pyutils.gecko.settings import SUPERVISED, WITHOUT_NETWORK, TrainingJob
from pyutils.gecko.tables import GECKO_TABLES
from pyutils.gecko.trained import train
from pyutils.mil.bags import staged_bags


def run_training(training: TrainingJob, inputs: Path, features: Path, out: Path, *, work: Path, threads: int) -> None:
    """Fit each method on its split, or take its checkpoint for a second cohort, into `<out>/<split>/<method>`.

    `inputs` holds the splits, the concepts or checkpoints, and any expression. `work` is Nextflow's work folder.
    """
    torch.set_num_threads(threads)
    bags, genes = staged_bags(features), inputs / "expression.parquet"
    expression = read_matrix(genes)
    jobs: dict[tuple[str, str], tuple[Job, Checkpoint | None]] = {}
    for fit in training.fits:
        split, source = inputs / f"{fit.split}.parquet", inputs / fit.source
        # Fitting the prior reads every bag, and a split's methods share it.
        if (fit.split, fit.source) not in jobs:
            jobs[fit.split, fit.source] = read_job(fit.method, split, source, bags, training.settings)
        job, saved = jobs[fit.split, fit.source]
        job = replace(job, method=fit.method)
        resumable = not saved and fit.method not in (*WITHOUT_NETWORK, *SUPERVISED)
        progress = progress_file(job, [split, source, genes], work=work) if resumable else None
        fitted = as_fitted(job, saved=saved) if saved else train(job, expression, threads=threads, progress=progress)
        write_fitted(fitted, out / fit.split / fit.method)
        if progress:
            progress.unlink(missing_ok=True)


def run_embedding(fitted: Sequence[Path], features: Path, out: Path, *, threads: int) -> None:
    """Put all tiles of a batch of slides through every fitted method."""
    torch.set_num_threads(threads)
    methods, bags = [read_fitted(folder) for folder in fitted], staged_bags(features)
    vectors, explanations = embed_slides(methods, bags, bags.concept)
    by_split: dict[str, dict[str, SlideVectors]] = defaultdict(dict)
    for method, own in zip(methods, vectors, strict=True):
        by_split[method.split.name][method.model.method] = own
    for split, by_method in by_split.items():
        write_vectors(by_method, out / "vectors" / f"{split}.safetensors")
    GECKO_TABLES.write(explanations, out / "findings", {"encoders": methods[0].model.encoders}, tsv=False)
