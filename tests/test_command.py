"""`histosignal run`, with a `nextflow` that only prints how it is to log."""

import os
import pty
import subprocess
import sys

import pytest

from tests.conftest import PROJECT

NEXTFLOW = """#!/bin/sh
echo "nextflow version 25.04.4"
[ "$1" = -v ] || echo "${NXF_ANSI_LOG:-unset}" >"$3"
"""


@pytest.mark.parametrize(
    ("terminal", "setting", "expected"), [(False, None, "false"), (True, None, "unset"), (False, "true", "true")]
)
def test_the_log_is_plain_unless_it_goes_to_a_terminal_or_the_user_chose(tmp_path, write, terminal, setting, expected):
    for name in ("nextflow", "java"):
        write(name, NEXTFLOW).chmod(0o755)
    env = {name: value for name, value in os.environ.items() if name != "NXF_ANSI_LOG"}
    env |= {"NXF_ANSI_LOG": setting} if setting else {}
    # The command puts the folder of its Python first on PATH.
    code = f"import sys; sys.executable = '{tmp_path}/python'; import histosignal.__main__"
    reader, writer = pty.openpty() if terminal else os.pipe()
    subprocess.run(
        [sys.executable, "-c", code, "run", tmp_path / "log"], cwd=PROJECT, env=env, stdout=writer, check=True
    )
    os.close(reader)
    os.close(writer)
    assert (tmp_path / "log").read_text().strip() == expected
