"""A task that runs for every batch or contest must not load libraries that take longer than its work."""

import subprocess
import sys

import pytest

from tests.conftest import PROJECT

SLOW = {"scipy.stats", "sklearn", "statsmodels", "matplotlib", "gseapy", "torch"}


@pytest.mark.parametrize(
    "script", ["tile_slides", "look_up_features", "reduce_features", "type_tiles", "map_tiles", "score_features"]
)
def test_a_frequent_task_starts_without_the_slow_libraries(script):
    code = f"import runpy, sys; runpy.run_path('bin/{script}.py'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT, text=True).split())
    assert "pyutils.task.command" in loaded
    assert not loaded & SLOW
