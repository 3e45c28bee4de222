import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import timm
import torch
import transformers
from safetensors.torch import load_file, save_file

from pyutils.encoders.catalogue import CATALOGUE, parse_encoders
from pyutils.encoders.embedder import Embedder
from pyutils.encoders.networks import load_network
from pyutils.encoders.weights import resolve
from pyutils.task.errors import InputError
from tests.fixtures import published
from tests.fixtures.slides import section

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
OPTIMUS = {"mean": [0.707223, 0.578729, 0.703617], "std": [0.211883, 0.230117, 0.177517]}
GIANT = {"embed_dim": 1536, "num_heads": 24, "mlp_ratio": 2.66667 * 2}
dinov2 = partial(published.transformers_vit, kind="dinov2", patch_size=14, image_size=518)
large_dinov2 = partial(dinov2, hidden_size=1024, num_attention_heads=16)
binary = partial(published.timm_vit, file="pytorch_model.bin")
large = partial(binary, embed_dim=1024, num_heads=16, swiglu=False)
virchow = partial(
    published.timm_vit, file="model.safetensors", patch_size=14, embed_dim=1280, num_heads=16, mlp_ratio=5.3375
)
optimus = partial(binary, patch_size=14, reg_tokens=4, no_embed_class=True, **GIANT)
midnight = partial(dinov2, hidden_size=1536, num_attention_heads=24, use_swiglu_ffn=True, with_mean=True)

# How each is published, its colour statistics, its input size and its width.
PUBLISHED = {
    "dinov2_base": (dinov2, IMAGENET, 224, 768),
    "dinov2_large": (large_dinov2, IMAGENET, 224, 1024),
    "phikon": (partial(published.transformers_vit, kind="vit"), IMAGENET, 224, 768),
    "phikon_v2": (partial(large_dinov2, patch_size=16, image_size=224), IMAGENET, 224, 1024),
    "midnight": (midnight, {"mean": [0.5] * 3, "std": [0.5] * 3}, 224, 3072),
    "uni": (large, IMAGENET, 224, 1024),
    "uni2_h": (partial(binary, patch_size=14, reg_tokens=8, no_embed_class=True, **GIANT), IMAGENET, 224, 1536),
    "virchow": (partial(virchow, first_patch=1), IMAGENET, 224, 2560),
    "virchow2": (partial(virchow, first_patch=5, reg_tokens=4), IMAGENET, 224, 2560),
    "prov_gigapath": (partial(binary, **GIANT), IMAGENET, 224, 1536),
    "h_optimus_0": (optimus, OPTIMUS, 224, 1536),
    "h_optimus_1": (optimus, OPTIMUS, 224, 1536),
    "h0_mini": (partial(optimus, embed_dim=768, num_heads=12), OPTIMUS, 224, 768),
    "gpfm": (partial(large, file="GPFM.pth", patch_size=14), IMAGENET, 224, 1024),
    "mstar": (large, IMAGENET, 224, 1024),
    "conch": (published.conch, published.CLIP, 448, 512),
    "conch_v1_5": (published.conch_v1_5, IMAGENET, 448, 768),
    "chief": (published.chief, IMAGENET, 224, 768),
    "plip": (published.transformers_clip, published.CLIP, 224, 512),
    "quiltnet": (partial(published.open_clip_vit, architecture="ViT-B-32"), published.CLIP, 224, 512),
    "quiltnet_b16": (partial(published.open_clip_vit, architecture="ViT-B-16"), published.CLIP, 224, 512),
}


def check(encoder, weights, plain, colours, side, width):
    tiles = torch.tensor(np.stack([section()[x : x + side, x : x + side] for x in (224, 448)]))
    images = ((tiles / 255 - torch.tensor(colours["mean"])) / torch.tensor(colours["std"])).permute(0, 3, 1, 2)
    with torch.no_grad():
        expected = plain(images)
    embeddings = Embedder(encoder, load_network(encoder, weights), torch.device("cpu"), mixed=False).embed(tiles)
    assert (encoder.tile_px, embeddings.shape) == (side, (2, width))
    assert encoder.width in (width, None)
    np.testing.assert_allclose(embeddings, expected, atol=1e-3 * float((expected[0] - expected[1]).abs().max()) + 1e-5)


@pytest.mark.parametrize("name", PUBLISHED)
def test_random_weights_in_the_publishers_layout_load_and_embed_as_the_publisher_says(tmp_path, name):
    torch.manual_seed(0)
    publish, *expected = PUBLISHED[name]
    plain = publish(tmp_path)
    check(resolve(CATALOGUE[name], tmp_path), tmp_path, plain, *expected)


def test_every_encoder_is_tested_here():
    assert set(CATALOGUE) == {*PUBLISHED, "dinov2_small", "siglip"}


def test_real_dinov2(real_model):
    encoder, weights = real_model("dinov2_small")
    model = transformers.AutoModel.from_pretrained(weights)
    check(encoder, weights, lambda images: model(images).pooler_output, IMAGENET, 224, 384)


def test_real_siglip(real_model):
    encoder, weights = real_model("siglip")
    model = transformers.SiglipVisionModel.from_pretrained(weights)
    check(encoder, weights, lambda images: model(images).pooler_output, {"mean": [0.5] * 3, "std": [0.5] * 3}, 224, 768)


def test_any_timm_model_by_hub_id(real_model):
    encoder, weights = real_model("timm:timm/resnet18.a1_in1k")
    model = timm.create_model("resnet18").eval()
    model.load_state_dict(load_file(weights / "model.safetensors"))
    check(encoder, weights, lambda images: model.forward_features(images).mean((2, 3)), IMAGENET, 224, 512)


def test_a_timm_model_whose_config_cannot_name_its_swiglu_and_that_pools_nothing(tmp_path):
    shape = {"embed_dim": 48, "num_heads": 2, "mlp_ratio": 5.33334}
    plain = published.timm_vit(tmp_path, "model.safetensors", **shape)
    config = {
        "architecture": "vit_base_patch16_224",
        "model_args": shape | {"depth": 1, "global_pool": ""},
        "pretrained_cfg": IMAGENET | {"input_size": [3, 224, 224], "num_classes": 0},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    check(resolve(parse_encoders(f"mine=timm:{tmp_path}")[0], tmp_path), tmp_path, plain, IMAGENET, 224, 48)


def test_a_cropped_tile_is_its_middle(tmp_path):
    plain, cropping = PUBLISHED["uni"][0](tmp_path), replace(CATALOGUE["uni"], tile_px=256, crop_px=224)
    check(cropping, tmp_path, lambda images: plain(images[..., 16:240, 16:240]), IMAGENET, 256, 1024)


@pytest.mark.parametrize(("name", "file"), [("virchow", "model.safetensors"), ("uni", "pytorch_model.bin")])
def test_a_cut_file_is_named_as_the_cause(tmp_path, name, file):
    PUBLISHED[name][0](tmp_path)
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:100_000])
    with pytest.raises(InputError, match="damaged or cut short"):
        load_network(CATALOGUE[name], tmp_path)


def test_any_transformers_model_from_a_folder(tmp_path):
    model = transformers.ConvNextModel(transformers.ConvNextConfig(hidden_sizes=[8] * 4, depths=[1] * 4)).eval()
    model.save_pretrained(tmp_path)
    transformers.ConvNextImageProcessor(
        size={"shortest_edge": 96}, image_mean=[0.4] * 3, image_std=[0.2] * 3
    ).save_pretrained(tmp_path)
    encoder = resolve(parse_encoders(f"mine=transformers:{tmp_path}")[0], tmp_path)
    check(encoder, tmp_path, lambda images: model(images).pooler_output, {"mean": [0.4] * 3, "std": [0.2] * 3}, 96, 8)


def test_chief_from_its_one_file(tmp_path):
    plain, file = published.chief(tmp_path), tmp_path / "CHIEF_CTransPath.pth"
    check(resolve(CATALOGUE["chief"], file), file, plain, IMAGENET, 224, 768)


@pytest.mark.parametrize("name", ["dinov2_base", "virchow"])
def test_weights_that_leave_a_layer_random_are_refused(tmp_path, name):
    PUBLISHED[name][0](tmp_path)
    state = load_file(tmp_path / "model.safetensors")
    save_file({key: value for key, value in state.items() if "norm1" not in key}, tmp_path / "partial")
    (tmp_path / "partial").replace(tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=f"'{name}' cannot be loaded.*norm1.*do not fit this model"):
        load_network(CATALOGUE[name], tmp_path)
