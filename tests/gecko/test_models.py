import math

import numpy as np
import pytest
import torch
from torch.nn import functional

from pyutils.gecko.networks import Gecko, gene_encoder
from pyutils.gecko.objectives import Batch, Objective, contrastive_loss, similarities
from pyutils.gecko.pretraining import learning_rate
from pyutils.mil.layers import Dropout, NormGelu, PerturbedTopK
from tests.fixtures.bags import SMALL


def count(*modules):
    return sum(parameter.numel() for module in modules for parameter in module.parameters())


def test_parameter_counts_are_the_published_ones():
    with torch.device("meta"):
        model, genes = Gecko(512, 20, width=512, top_k=10), gene_encoder(4848, hidden=4848, width=512)
    parts = model.slide.tiles, model.slide.scorer, model.head, model.mixers, model.concept_scorer
    assert [count(part) for part in parts] == [527_360, 525_825, 10_260, 127_096, 11_777]
    assert (count(model), count(genes)) == (1_202_318, 49_517_984)


@pytest.mark.parametrize("tiles", [3, 5, 1500])
def test_inference_follows_the_formulas_slide_by_slide_even_with_fewer_tiles_than_k(tiles):
    torch.manual_seed(0)
    model = Gecko(12, 6, width=8, top_k=5).eval()
    features, prior = torch.randn(3, tiles, 12), torch.rand(3, tiles, 6)
    found = model(features, prior)

    def gate(scorer, x):
        return scorer.score(torch.tanh(scorer.value(x)) * torch.sigmoid(scorer.gate(x)))[:, 0]

    for at in range(3):
        hidden = model.slide.tiles(features[at])
        alpha = gate(model.slide.scorer, hidden).softmax(0)
        top = alpha.argsort(descending=True)[:5]
        x = prior[at, top.repeat(2)[:5]].T
        for by_concept, by_tile in zip(model.mixers[::2], model.mixers[1::2], strict=True):
            x = x + torch.stack([by_concept(column) for column in x.T], dim=1)
            x = x + torch.stack([by_tile(row) for row in x])
        torch.testing.assert_close(found.deep[at], (alpha[:, None] * hidden).sum(0))
        torch.testing.assert_close(
            found.concept[at], gate(model.concept_scorer, x).sigmoid() * 5 * prior[at, top].mean(0)
        )


def test_the_top_k_weights_and_gradient_are_the_formulas():
    torch.manual_seed(0)
    attention = (0.3 * torch.randn(2, 200)).softmax(1).requires_grad_()
    noise, upstream = torch.randn(2, 100, 200), torch.randn(2, 200)
    weights = PerturbedTopK.apply(attention, noise, 10)
    weights.backward(upstream)
    won = functional.one_hot((attention[:, None] + 0.002 * noise).argsort(descending=True)[..., :10], 200).sum(2)
    torch.testing.assert_close(weights, won.sum(1) / 100)
    torch.testing.assert_close(attention.grad, upstream * (won * noise).sum(1) / (100 * 0.002))


@pytest.mark.parametrize(("slides", "keep", "kept"), [(64, 0.7, 44), (11, 0.7, 7), (9, 1, 8), (2, 0.1, 1)])
def test_the_loss_keeps_each_anchors_least_similar_negatives(slides, keep, kept):
    cosines = np.random.default_rng(0).uniform(-0.05, 0.05, (slides, slides))

    def one_way(s):
        return np.mean(
            [
                np.logaddexp.reduce(100 * np.r_[row[p], np.sort(np.delete(row, p))[:kept]]) - 100 * row[p]
                for p, row in enumerate(s)
            ]
        )

    assert contrastive_loss(torch.tensor(cosines), keep=keep).item() == pytest.approx(
        (one_way(cosines) + one_way(cosines.T)) / 2
    )
    assert contrastive_loss(torch.ones(slides, slides), keep=keep).item() == pytest.approx(math.log(kept + 1), abs=1e-5)


def test_slides_of_one_patient_are_not_each_others_negatives():
    cosines, patients = torch.block_diag(torch.ones(2, 2), torch.ones(2, 2)), torch.tensor([0, 0, 1, 1])
    assert contrastive_loss(cosines, keep=1).item() == pytest.approx(math.log(2))
    assert contrastive_loss(cosines, keep=1, related=patients[:, None] == patients).item() == 0
    assert contrastive_loss(cosines, keep=1, related=torch.ones(4, 4, dtype=bool)).item() == 0


def test_with_genes_the_loss_is_the_mean_of_three_alignments():
    torch.manual_seed(0)
    objective = Objective("gecko_genes", dimensions=6, concepts=4, genes=9, settings=SMALL).eval()
    batch = Batch(torch.randn(8, 20, 6), torch.rand(8, 20, 4), torch.randn(8, 9))
    slide, genes = objective.model(batch.features, batch.prior), objective.genes(batch.genes)
    pairs = (slide.head, slide.concept), (objective.gene_head(genes), slide.concept), (slide.deep, genes)
    torch.testing.assert_close(
        objective(batch)[0], sum(contrastive_loss(similarities(*pair), keep=0.7) for pair in pairs) / 3
    )


def test_the_fused_layer_is_layer_norm_and_gelu_in_value_and_gradient():
    torch.manual_seed(0)
    layer, rows, upstream = NormGelu(9), torch.randn(20, 9, requires_grad=True), torch.randn(20, 9)
    inputs = rows, torch.nn.init.normal_(layer.weight), torch.nn.init.normal_(layer.bias)
    found, expected = layer(rows), functional.gelu(functional.layer_norm(rows, [9], *inputs[1:]))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(own, inputs, upstream) for own in (found, expected)))


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    values = Dropout(0.1)(torch.ones(1001, 403))
    assert ((values == 0).float().mean().item(), values.mean().item()) == pytest.approx((0.1, 1), abs=2e-3)
    assert (values == 0).float().mean(0).std() < 0.012


def test_the_rate_rises_over_five_of_fifty_epochs_and_falls_by_a_cosine():
    rates = [learning_rate(epoch / 50, peak=1e-4) for epoch in (0, 2.5, 5, 27.5, 50)]
    assert rates == pytest.approx([1e-8, 5.0005e-5, 1e-4, 5.0005e-5, 1e-8])
