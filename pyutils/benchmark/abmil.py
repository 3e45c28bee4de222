"""Train ABMIL on one encoder's bags in each of the benchmark's folds, and compare it with the mean."""

from functools import partial
from pathlib import Path

import torch

from pyutils.benchmark.attention import score_attention
from pyutils.benchmark.harness import Competitor
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import write_findings
from pyutils.mil.bags import Bags
from pyutils.mil.supervised import regress
from pyutils.pooling.patients import read_representation, usable_features


def run_abmil(bags: Path, representation: Path, status: Path, study: Study, out: Path) -> None:
    torch.set_num_threads(study.threads)
    (files, patient_of), (values, about) = usable_features(bags, status), read_representation(representation)
    owners = {slide: patient_of[slide] for slide in files if patient_of[slide] in study.folds}
    mean = Competitor(about["features"], values, "primary", components=study.components)
    learn = partial(regress, Bags(files, files), owners, seed=study.seed)
    write_findings(score_attention(mean, learn, study), out, study.provenance)
