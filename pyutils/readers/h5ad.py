"""AnnData files, which are measured before they are loaded: a few kilobytes can declare any size."""

from pathlib import Path
from typing import TYPE_CHECKING

import h5py

from pyutils.readers.limits import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, check_limit, check_shape
from pyutils.task.errors import InputError, is_out_of_memory

if TYPE_CHECKING:
    import anndata


def load_h5ad(path: Path, *, dense: bool) -> "anndata.AnnData":
    """`dense` says that the caller fills in the zeros of a sparse X."""
    # Not at the top, because it takes a second.
    import anndata

    try:
        _check_declared(path, dense=dense)
        return anndata.read_h5ad(path)
    # anndata passes on whatever HDF5 or a reader of one element raises.
    except Exception as error:
        if isinstance(error, InputError) or is_out_of_memory(error):
            raise
        detail = str(error).replace(str(path), path.name).partition("\n")[0][:200]
        raise InputError(f"{path.name}: it cannot be read as AnnData ({detail}). Save it again.") from None


def _check_declared(path: Path, *, dense: bool) -> None:
    sizes: list[int] = []
    with h5py.File(path) as file:
        file.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
        values = file.get("X")
        rows, columns = map(int, (0, 0) if values is None else getattr(values, "shape", None) or values.attrs["shape"])
    if dense:
        check_shape(path.name, rows=rows, columns=columns)
    check_limit(path.name, rows, MAX_ROWS, "rows")
    check_limit(path.name, columns, MAX_COLUMNS, "columns")
    check_limit(path.name, sum(sizes), MAX_BYTES, "bytes when unpacked")
