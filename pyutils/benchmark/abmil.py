"""Train ABMIL on one encoder's bags in each of the benchmark's folds, and compare it with the mean."""

from functools import partial
from pathlib import Path

import torch

from pyutils.benchmark.attention import score_attention
from pyutils.benchmark.tables import write_tables
from pyutils.mil.bags import Bags
from pyutils.mil.supervised import regress
from pyutils.pooling.patients import read_representation, usable_features
from pyutils.predict.competitor import Competitor
from pyutils.predict.settings import Scoring
from pyutils.predict.study import read_study


def run_abmil(
    bags: Path, representation: Path, *, status: Path, cohort: Path, scoring: Scoring, threads: int = 1, out: Path
) -> None:
    """`bags` is a folder of `<slide>.parquet`, and `representation` the same encoder's mean."""
    torch.set_num_threads(threads)
    study = read_study(cohort, scoring, threads=threads)
    (files, patient_of), (values, stamp) = usable_features(bags, status), read_representation(representation)
    owners = {slide: patient_of[slide] for slide in files if patient_of[slide] in study.folds}
    mean = Competitor(stamp["features"], values, "primary", components=study.components)
    learn = partial(regress, Bags(files, files), owners, seed=study.seed)
    write_tables(score_attention(mean, learn, study).arrow(), out, study.provenance)
