import errno

import numpy as np
import pytest
import torch

from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.networks import load_errors_reported
from pyutils.slides.opening import damage_reported
from pyutils.task.command import DISK_FULL, OUT_OF_MEMORY, exhaustion_reported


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
