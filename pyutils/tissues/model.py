"""The two kinds of tissue types, and their file."""

from pathlib import Path

from pyutils.tables.arrays import read_arrays, write_arrays
from pyutils.tables.parquet import Provenance, Row
from pyutils.tissues.finding import FoundTypes
from pyutils.tissues.naming import NamedTypes

KIND = "tissue_types"
# What the file of named types says of each.
COUNTS = ("examples", "examples_recognised")
Types = FoundTypes | NamedTypes


def save_types(types: Types, path: Path, about: Provenance) -> None:
    arrays = {name: array for name, array in vars(types).items() if name != "names"}
    write_arrays(path, KIND, arrays, {**about, "names": types.names, "named": types.named})


def load_types(path: Path) -> tuple[Types, Row]:
    arrays, about = read_arrays(path, KIND)
    return (NamedTypes if about["named"] else FoundTypes)(about["names"], **arrays), about
