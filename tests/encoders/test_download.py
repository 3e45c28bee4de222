"""Against a stand-in for the hub on this machine's loopback address."""

from dataclasses import replace
from functools import partial

import pytest
from huggingface_hub import HfApi, constants

from pyutils.encoders import download as module
from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.weights import resolve
from pyutils.task.errors import InputError
from tests.fixtures.servers import COMMIT, Hub, serving


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    with serving(Hub) as address:
        monkeypatch.setattr(module, "HfApi", partial(HfApi, endpoint=address))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no token"))
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield


@pytest.mark.parametrize(
    ("token", "message"),
    [("", "there is no token"), ("hf_stale", "token was rejected"), ("hf_waiting", "has no access")],
)
def test_a_gated_model_tells_no_token_from_no_access(tmp_path, monkeypatch, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(InputError, match=message) as refusal:
        module.download(CATALOGUE["uni"], tmp_path / "uni")
    assert "hf_" not in str(refusal.value)
    assert not (tmp_path / "uni").exists()


def test_with_access_one_copy_of_the_weights_arrives_with_its_revision_and_no_code(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_approved")
    module.download(CATALOGUE["uni"], tmp_path / "uni")
    assert sorted(file.name for file in (tmp_path / "uni").iterdir()) == [
        "config.json",
        "model.safetensors",
        "origin.json",
    ]
    assert resolve(CATALOGUE["uni"], tmp_path / "uni").revision == COMMIT
    with pytest.raises(InputError, match="its folder holds MahmoodLab/UNI"):
        resolve(CATALOGUE["uni2_h"], tmp_path / "uni")


def test_a_model_that_is_not_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="there is no model org/absent"):
        module.download(replace(CATALOGUE["phikon"], source="org/absent"), tmp_path / "a")
    with pytest.raises(InputError, match="--encoders chief=/path/to/weights"):
        module.download(CATALOGUE["chief"], tmp_path / "b")
