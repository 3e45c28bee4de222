"""The work behind each step of the pipeline."""

import gc
from pathlib import Path

# Only a task imports this from a zip file. Collecting garbage is a fifth of its imports' time, and finds none.
# `start_task` turns it on again.
if Path(__file__).parent.parent.is_file():
    gc.disable()

# First of all: under conda, pyarrow's wheel would otherwise load the system's C++ library, which is too old for torch.
import numpy  # noqa: F401
