"""No slide encoder has been run with its real weights."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.slide_catalogue import SLIDE_CATALOGUE, parse_slide_encoders
from pyutils.encoders.slide_networks import encode_whole_slides, load_slide_network
from pyutils.encoders.weights import resolve
from pyutils.plan.slide_encoders import tiles_read
from pyutils.tables.features import embedding_blocks, feature_writer
from pyutils.task.errors import InputError
from tests.fixtures.plans import planned, write_sheet
from tests.fixtures.slide_encoders import LAYOUTS, random_slide, random_state

# The first four values and the length of what its makers' code gives for the same weights and slide.
MAKERS = {
    "chief_slide": [0.01407, 0.0545, -0.16223, -0.16153, 1.69527],
    "madeleine": [-0.73694, 0.06085, 0.65626, 0.41922, 20.1916],
    "feather": [0.70358, 0.78107, 0.83756, 0.69901, 18.12963],
    "gigapath_slide": [0.15444, -1.24045, 0.01477, -1.06206, 27.98312],
}
# A stand-in for code from the hub, with the calls that the records name and the habits of the real code: imports of its
# own, no post_init, tokenizers from the hub, a list of tied weights, and layers that share weights.
REMOTE = """
import torch, transformers
import einops, einops_exts, environs, sacremoses

class Config(transformers.PretrainedConfig):
    model_type = "stand_in"

class Text(transformers.PreTrainedModel):
    _tied_weights_keys = ["head.weight"]

    def __init__(self, config):
        super().__init__(config)
        self.head = torch.nn.Linear(2, 2)
        self.tokenizers = [
            transformers.PreTrainedTokenizerFast.from_pretrained("makers/absent"),
            transformers.BioGptTokenizer.from_pretrained("makers/absent", revision="1"),
        ]
        assert isinstance(self.tokenizers[1], transformers.BioGptTokenizer)
        self.padding = self.tokenizers[0].pad_token_id
        self.post_init()

class Model(transformers.PreTrainedModel):
    config_class = Config

    def __init__(self, config):
        super().__init__(config)
        layer = torch.nn.ParameterDict({"offset": torch.nn.Parameter(torch.zeros(config.width))})
        self.vision_encoder = self.image_resampler = torch.nn.ModuleList([layer, layer])
        self.text = Text(config)

    def encode_slide_from_patch_features(self, features, coords, patch_size_lv0):
        return self.vision_encoder[1].offset + features.sum(dim=(1, 2)) + (coords[:, -1, 1] // patch_size_lv0)

    def slide_representations(self, features):
        return {"image_latents": None, "image_embedding": self.image_resampler[1].offset + features.sum(dim=(1, 2))}
"""


def encoded(folder, name, features, corners, **recipe):
    with feature_writer(folder / "s.parquet", {"recipe": recipe, "slide": {"tile_level0_px": 512}}) as writer:
        writer.append(features, corners)
    encode_whole_slides(SLIDE_CATALOGUE[name], folder / "weights", [folder / "s.parquet"], folder / "out")
    return next(embedding_blocks(folder / "out" / "s.parquet"))[0]


def write_weights(folder, name, state):
    (folder / "weights").mkdir(exist_ok=True)
    if file := SLIDE_CATALOGUE[name].file:
        torch.save(state, folder / "weights" / file)
    else:
        save_file(state, folder / "weights" / "model.safetensors")


@pytest.mark.parametrize("name", [name for name, record in SLIDE_CATALOGUE.items() if not record.remote_code])
def test_random_weights_give_the_numbers_of_the_makers_code(tmp_path, name):
    assert LAYOUTS[name][0] == CATALOGUE[SLIDE_CATALOGUE[name].over].width
    write_weights(tmp_path, name, random_state(name))
    vector = encoded(tmp_path, name, *random_slide(LAYOUTS[name][0]))
    assert [*vector[:4], np.linalg.norm(vector)] == pytest.approx(MAKERS[name], abs=2e-4)


@pytest.mark.parametrize(("name", "expected"), [("titan", 2 + 12 + 2), ("prism", 2 + 12)])
def test_remote_code_is_called_as_its_record_says_and_counts_towards_the_digest(tmp_path, monkeypatch, name, expected):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "transformers_modules", raising=False)
    record, folder = SLIDE_CATALOGUE[name], tmp_path / "weights"
    write_weights(tmp_path, name, {f"{record.arguments['part']}.0.offset": torch.full((record.width,), 2.0)})
    classes = {"AutoConfig": "stand_in.Config", "AutoModel": "stand_in.Model"}
    (folder / "config.json").write_text(
        json.dumps({"model_type": "stand_in", "width": record.width, "auto_map": classes, "tie_word_embeddings": True})
    )
    (folder / "stand_in.py").write_text(REMOTE)
    assert set(encoded(tmp_path, name, np.ones((3, 4), np.float32), random_slide(1, 3)[1])) == {expected}
    before = resolve(record, folder).weights_sha256
    (folder / "stand_in.py").write_text(REMOTE + "# changed")
    assert resolve(record, folder).weights_sha256 != before
    write_weights(tmp_path, name, {"text.head.weight": torch.zeros(2, 2)})
    with pytest.raises(InputError, match=r"0\.offset.*do not fit"):
        load_slide_network(record, folder)
    (folder / "stand_in.py").write_text(REMOTE + "import not_installed")
    with pytest.raises(InputError, match=r"not_installed.*Install that"):
        load_slide_network(record, folder)


@pytest.mark.parametrize(
    ("text", "allowed"), [("titan", True), ("titan@main", True), ("titan@" + "a" * 40, False), ("prism=folder", False)]
)
def test_remote_code_needs_a_commit_and_consent(text, allowed):
    with pytest.raises(InputError, match="runs its makers' Python code"):
        parse_slide_encoders(text, allow_remote_code=allowed)
    (titan,) = parse_slide_encoders("titan@" + "a" * 40, allow_remote_code=True)
    assert titan == replace(SLIDE_CATALOGUE["titan"], revision="a" * 40)


def test_other_tiles_no_positions_and_missing_weights_are_refused(tmp_path):
    features, corners = random_slide(1536, 5)
    write_weights(tmp_path, "gigapath_slide", {"cls_token": torch.zeros(1, 1, 768)})
    for message, places, recipe in (
        ("its tiles are 112 µm wide, and gigapath_slide was trained on 128", corners, {"tile_um": 112}),
        ("needs the tiles' positions", None, {}),
        ("cannot be loaded.*do not fit", corners, {}),
    ):
        with pytest.raises(InputError, match=message):
            encoded(tmp_path, "gigapath_slide", features, places, **recipe)


def test_the_plan_encodes_the_tiles_that_each_needs_once(tmp_path):
    write_sheet(tmp_path, 2)
    plan = planned(
        tmp_path,
        input="sheet.csv",
        encoders="chief",
        slide_encoders="chief_slide,feather,titan@" + "a" * 40,
        allow_remote_code=True,
    )
    assert plan.jobs.slide_encoders == {
        "chief_slide": "chief",
        "feather": "conch_v1_5@256um",
        "titan": "conch_v1_5@256um",
    }
    assert [name for own in plan.jobs.geometries.values() for name in own.wanted.keys] == ["chief", "conch_v1_5@256um"]
    write_sheet(tmp_path, 2, column="features", encoder="conch")
    assert planned(tmp_path, input="sheet.csv", slide_encoders="madeleine").jobs.slide_encoders == {
        "madeleine": "conch"
    }
    assert (
        "reads features of conch_v1_5"
        in planned(tmp_path, input="sheet.csv", slide_encoders="feather").cohort.problems[0]
    )


@pytest.mark.parametrize(
    ("stored", "expected"),
    [({}, (256, 0.5, 224)), ({"crop_px": 224}, (256, 0.5, 224)), ({"tile_px": 224}, (224, 128 / 224, None))],
)
@pytest.mark.parametrize("of", ["gigapath_slide", "prov_gigapath@128um"])
def test_gigapaths_tiles_are_cropped_at_its_makers_scale_unless_whole_ones_are_stored(of, stored, expected):
    models = [SLIDE_CATALOGUE["gigapath_slide"], CATALOGUE["prov_gigapath"]]
    read, (own,) = tiles_read(models, [], [], {of: stored})
    assert (read["gigapath_slide"], own.tile_um) == (own.name, 128)
    assert (own.tile_px, own.tile_mpp, own.crop_px) == expected
