import numpy as np
import pytest
import timm
import torch
import transformers

from pyutils.encoders.networks import load_network
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.rollout import attention_rollout

TILE = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
PLAIN = Encoder("plain", "timm", None, tile_px=32, mean=(0, 0, 0), std=(1, 1, 1))


def test_it_is_the_product_of_the_attention_that_transformers_reports_without_registers():
    torch.manual_seed(0)
    config = transformers.Dinov2WithRegistersConfig(
        hidden_size=32, num_hidden_layers=3, num_attention_heads=2, image_size=32, patch_size=8, initializer_range=0.3
    )
    model = transformers.AutoModel.from_config(config).eval()
    found = attention_rollout(model, PLAIN, TILE)
    model.set_attn_implementation("eager")
    product, kept = np.eye(17), np.r_[0, 5:21]
    for layer in model(torch.tensor(TILE / 255).float().permute(2, 0, 1)[None], output_attentions=True).attentions:
        step = layer[0].mean(0).detach().numpy()[np.ix_(kept, kept)] + np.eye(17)
        product = step / step.sum(axis=1, keepdims=True) @ product
    np.testing.assert_allclose(found.ravel(), product[0, 1:] / product[0, 1:].sum(), rtol=1e-4)
    assert found.max() > 1.5 * found.min()


def test_timm_and_open_clip_have_one_and_a_convolutional_network_has_none():
    from open_clip.transformer import VisionTransformer

    for model in (
        timm.create_model("vit_tiny_patch16_224", img_size=32, patch_size=8, depth=2, reg_tokens=4),
        VisionTransformer(32, 8, width=32, layers=2, heads=2, mlp_ratio=1),
    ):
        found = attention_rollout(model.eval(), PLAIN, TILE)
        assert (found.shape, found.sum()) == ((4, 4), pytest.approx(1))
    assert attention_rollout(timm.create_model("test_resnet").eval(), PLAIN, TILE) is None


def test_real_siglip_which_has_no_class_token_has_one(real_model):
    encoder, weights = real_model("siglip")
    assert attention_rollout(load_network(encoder, weights), encoder, np.tile(TILE, (7, 7, 1))).shape == (14, 14)
