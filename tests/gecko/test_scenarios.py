"""Does pretraining find the tumour where averaging cannot? The bags are simulated."""

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from pyutils.gecko.explanations import slide_output
from pyutils.gecko.sampling import Sampler
from pyutils.gecko.settings import Settings
from pyutils.gecko.training import pretrain
from tests.fixtures.bags import scenario


def outcome(name, seed, rate=1e-4):
    """The AUC of GECKO-Zero and of the mean prior, and the share of the selected tiles that are tumour."""
    job, is_tumour = scenario(name, seed, settings=Settings(width=64, rate=rate))
    train, test = job.split.side(train=True), job.split.side(train=False)
    model = pretrain(
        Sampler("gecko", job.bags, train["patient_id"].to_dict(), job.prior, None, job.settings, torch.device("cpu"))
    )[0]
    priors = {slide: job.prior(job.bags[slide].concept) for slide in test.index}
    outputs = {slide: slide_output(model, job.bags[slide], prior) for slide, prior in priors.items()}
    pooled = [output["concept"] for output in outputs.values()], [prior.mean(axis=0) for prior in priors.values()]
    aucs = [roc_auc_score(test["label"], job.prior.concepts.zero_scores(np.array(own))[:, 1]) for own in pooled]
    found = *aucs, np.mean([is_tumour[slide][output["top"]] for slide, output in outputs.items()])
    print(name, seed, np.round(found, 3))
    return found


@pytest.mark.simulation
@pytest.mark.xfail(strict=True, reason="it holds for some seeds only, as with the authors' code: see docs/gecko.md")
def test_training_sees_through_a_stain_with_every_seed():
    for trained, mean_prior, tumour in [outcome("stain", seed) for seed in range(3)]:
        assert trained > max(0.9, mean_prior + 0.15)
        assert tumour > 0.8


def test_training_finds_the_tumour_and_its_class_where_nothing_else_moves_the_concepts():
    trained, _, tumour = outcome("clean", 0, rate=1e-3)
    assert trained > 0.9
    assert tumour > 0.45, "three times what a random choice gets"


def test_it_finds_nothing_where_there_is_nothing():
    # With 100 patients a class, chance has a standard error of 0.04.
    assert outcome("null", 0)[0] == pytest.approx(0.5, abs=0.1)
