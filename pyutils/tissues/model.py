"""The two kinds of tissue types, and their file."""

from pathlib import Path
from typing import NotRequired, TypedDict, cast

from pyutils.tables.arrays import read_arrays, write_arrays
from pyutils.tables.features import Recipe
from pyutils.tissues.finding import FoundTypes
from pyutils.tissues.naming import NamedTypes

KIND = "tissue_types"
Types = FoundTypes | NamedTypes


class FittedOn(TypedDict):
    """The file's stamp. The counts are of each named type."""

    features: str
    recipe: Recipe
    examples: NotRequired[list[int]]
    examples_recognised: NotRequired[list[int]]


def save_types(types: Types, path: Path, stamp: FittedOn) -> None:
    arrays = {name: array for name, array in vars(types).items() if name != "names"}
    write_arrays(path, KIND, arrays, {**stamp, "names": types.names, "named": types.named})


def load_types(path: Path) -> tuple[Types, FittedOn]:
    arrays, stamp = read_arrays(path, KIND)
    return (NamedTypes if stamp["named"] else FoundTypes)(stamp["names"], **arrays), cast(FittedOn, stamp)
