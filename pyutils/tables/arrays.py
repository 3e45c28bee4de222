"""Named arrays in safetensors files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from pyutils.tables.parquet import FORMAT_VERSION, checked_stamp
from pyutils.task.errors import InputError
from pyutils.task.files import written_whole


def write_arrays(path: Path, kind: str, arrays: Mapping[str, np.ndarray], stamp: Mapping[str, Any]) -> None:
    """A safetensors file that says what it is, as the Parquet files do."""
    text = json.dumps({**stamp, "kind": kind, "format_version": FORMAT_VERSION}, sort_keys=True)
    with written_whole(path) as partial:
        save_file({name: np.array(array, order="C") for name, array in arrays.items()}, partial, {"histosignal": text})
        partial.chmod(0o644)


def read_arrays(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safe_open(path, "numpy") as file:
            stamp = checked_stamp(path.name, (file.metadata() or {}).get("histosignal"), kind)
            return {name: file.get_tensor(name) for name in file.keys()}, stamp  # noqa: SIM118
    except SafetensorError as error:
        raise InputError(f"{path.name}: the file cannot be read ({error}). Copy it again.") from None
