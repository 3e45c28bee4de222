"""The choice of device and precision, and the check of a node. The GPU's answers are stand-ins."""

import subprocess
import sys

import pytest
import torch
from click.testing import CliRunner

from histosignal.command import main
from pyutils import device
from pyutils.encoders import precision
from pyutils.encoders.catalogue import CATALOGUE
from pyutils.task.errors import InputError
from tests.conftest import PROJECT


def failing(message):
    def fail(*_, **__):
        raise RuntimeError(message)

    return fail


@pytest.fixture
def required(monkeypatch):
    monkeypatch.setenv(device.REQUIRED, "cuda")
    monkeypatch.setattr(torch.version, "cuda", "13.0")


def test_a_required_gpu_with_an_old_driver_stops_the_task_with_the_cause(required, monkeypatch):
    monkeypatch.setattr(torch.cuda, "init", failing("The NVIDIA driver on your system is too old"))
    monkeypatch.setattr(device, "driver_version", lambda: "535.104")
    with pytest.raises(InputError, match=r"driver 535\.104 does not start CUDA 13\.0 .*too old.*build\.sh cuda12"):
        device.task_device()
    assert "driver 535.104" in CliRunner().invoke(main, ["doctor"]).output


def test_a_card_without_kernels_stops_the_task_with_the_cause(required, monkeypatch):
    answers = {"init": None, "get_device_name": "Tesla V100", "get_arch_list": ["sm_75"]}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    monkeypatch.setattr(torch, "ones", failing("no kernel image is available"))
    with pytest.raises(InputError, match=r"Tesla V100 \(no kernel image.*sm_75.*cuda12"):
        device.task_device()


@pytest.mark.parametrize(
    ("name", "on_gpu", "on_new_cpu"),
    [
        ("uni", "float16", "bfloat16"),
        ("phikon_v2", "float16", "bfloat16"),
        ("conch", "float32", "float32"),
        ("plip", "float16", "float32"),
    ],
)
def test_the_default_precision_is_the_makers_where_the_machine_has_it(monkeypatch, name, on_gpu, on_new_cpu):
    def chosen(kind, *, bfloat16):
        monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: bfloat16)
        return precision.resolved_precision(CATALOGUE[name], torch.device(kind), asked="auto")

    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    found = chosen("cuda", bfloat16=False), chosen("cpu", bfloat16=True), chosen("cpu", bfloat16=False)
    assert found == (on_gpu, on_new_cpu, "float32")


def test_the_doctor_passes_this_processor():
    outcome = CliRunner().invoke(main, ["doctor", "--cpu"], catch_exceptions=False)
    assert (outcome.exit_code, outcome.output.count("\n")) == (0, 4), outcome.output


def test_torch_still_reads_the_switch_that_keeps_tasks_from_needing_a_compiler():
    assert "TORCH_DISABLE_NATIVE_JIT = '1'" in (PROJECT / "conf/base.config").read_text()
    asked = "import torch._native.common_utils as native; print(native.check_native_jit_disabled())"
    assert subprocess.check_output([sys.executable, "-c", asked], env={"TORCH_DISABLE_NATIVE_JIT": "1"}) == b"True\n"
