import errno
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.networks import load_errors_reported
from pyutils.slides.opening import damage_reported
from pyutils.task.command import BAD_INPUT, DISK_FULL, OUT_OF_MEMORY, Staged, command, exhaustion_reported
from pyutils.task.files import write_text


def fail(error):
    raise error


@pytest.mark.parametrize(
    ("work", "status"),
    [
        (lambda: np.empty(1 << 60, np.uint8), OUT_OF_MEMORY),
        (lambda: torch.empty(1 << 60, dtype=torch.uint8), OUT_OF_MEMORY),
        (lambda: fail(torch.OutOfMemoryError("CUDA out of memory.")), OUT_OF_MEMORY),
        (lambda: np.savetxt("/dev/full", np.ones(10_000)), DISK_FULL),
        (lambda: fail(OSError(errno.EDQUOT, "")), DISK_FULL),
    ],
)
def test_running_out_has_its_own_exit_status(work, status):
    with pytest.raises(SystemExit) as stop, exhaustion_reported():
        work()
    assert stop.value.code == status


def test_running_out_while_a_model_loads_or_a_slide_opens_is_not_blamed_on_the_file(tmp_path):
    for guard in (load_errors_reported(CATALOGUE["uni"]), damage_reported(tmp_path)):
        with pytest.raises(torch.OutOfMemoryError), guard:
            fail(torch.OutOfMemoryError("CUDA out of memory."))


def test_other_errors_keep_their_traceback():
    with pytest.raises(KeyError), exhaustion_reported():
        fail(KeyError("memory"))


@pytest.mark.parametrize(("built", "status"), [("numpy=2", 0), ("numpy=1", BAD_INPUT)])
def test_a_task_refuses_an_image_of_another_lock(tmp_path, monkeypatch, built, status):
    (tmp_path / "locks").mkdir()
    (tmp_path / "locks/cuda.yml").write_text(built)
    with ZipFile(tmp_path / "pyutils.zip", "w") as bundle:
        bundle.writestr("containers/cpu.yml", "numpy=3")
        bundle.writestr("containers/cuda.yml", "numpy=2")
    monkeypatch.setattr("sys.prefix", str(tmp_path / "histosignal"))
    monkeypatch.setattr("pyutils.task.command.start_task", lambda: None)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "pyutils.zip"))
    result = CliRunner().invoke(command(lambda: None))
    assert (result.exit_code, "containers/build.sh cuda" in result.output) == (status, bool(status))


def test_a_steps_arguments_are_its_scripts_options(tmp_path):
    def step(numbers: list[int], parts: Staged, saved: Path | None, *, out: Path, threads: int = 1) -> str:
        return repr([numbers, [part.name for part in parts], saved, out.name, threads])

    for number, name in ((1, "b"), (2, "a")):
        write_text(tmp_path / "parts" / str(number) / name, "")
    write_text(tmp_path / "numbers.json", "[1, 2]")
    paths = {"numbers": "numbers.json", "parts": "parts", "saved": "absent", "out": "new"}
    result = CliRunner().invoke(command(step), [f"--{name}={tmp_path / file}" for name, file in paths.items()])
    assert result.output == "[[1, 2], ['b', 'a'], None, 'new', 1]\n"
