"""A table's columns are the fields of the record that fills it.

For example:

    @dataclass(frozen=True, kw_only=True)
    class ClassScore:
        class_: str                     # the column `class`
        auc: Estimate                   # `auc`, `auc_low` and `auc_high`
        rho: Annotated[Estimate, "ci"]  # `rho`, `ci_low` and `ci_high`
        test: Significance | None       # the columns of that record
        embedding: Annotated[np.ndarray, pa.list_(pa.float32())]
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from math import nan
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa

from pyutils.stats.estimate import Estimate

# In this order, since a flag is an integer too.
ARROW = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string(), np.ndarray: pa.list_(pa.float64())}


@dataclass(frozen=True)
class Field:
    name: str
    holds: Any  # its type, without `None`
    columns: Sequence[pa.Field]

    def written(self, rows: Sequence[object]) -> Iterator[list[object]]:
        values = [row and getattr(row, self.name) for row in rows]
        if self.holds is Estimate:
            yield from ([value and value[at] for value in values] for at in range(3))
        elif is_dataclass(self.holds):
            yield from (column for field in fields_of(self.holds) for column in field.written(values))
        else:
            yield values

    def read(self, table: pa.Table) -> list[object]:
        first, *others = (table[column.name] for column in self.columns)
        if self.holds is np.ndarray:
            return [cell.values.to_numpy(zero_copy_only=False) if cell.is_valid else None for cell in first]
        if self.holds is Estimate:
            cells = zip(first.to_pylist(), *(limit.fill_null(nan).to_pylist() for limit in others), strict=True)
            return [None if cell[0] is None else Estimate(*cell) for cell in cells]
        if is_dataclass(self.holds):
            filled = np.any([column.is_valid() for column in (first, *others)], axis=0)
            return [row if there else None for row, there in zip(records_of(table, self.holds), filled, strict=True)]
        return list(first.to_pylist())


def records_of(table: pa.Table, record: Any) -> list[Any]:
    columns = {field.name: field.read(table) for field in fields_of(record)}
    return [record(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]


def _fields(record: Any) -> list[Field]:
    hints = get_type_hints(record, include_extras=True)
    return [_field(field.name, hints[field.name]) for field in fields(record)]


fields_of: Callable[[Any], list[Field]] = cache(_fields)


def _field(name: str, hint: Any) -> Field:
    (holds, note), column = _unwrapped(hint), name.removesuffix("_")
    if holds is Estimate:
        names = (column, f"{note or column}_low", f"{note or column}_high")
        return Field(name, holds, [pa.field(each, pa.float64()) for each in names])
    if is_dataclass(holds):
        return Field(name, holds, [column for field in fields_of(holds) for column in field.columns])
    return Field(name, holds, [pa.field(column, _arrow_type(hint))])


def _unwrapped(hint: Any) -> tuple[Any, Any]:
    """The type without `None`, and what it is annotated with."""
    if get_origin(hint) in (Union, UnionType):
        return _unwrapped(next(option for option in get_args(hint) if option is not NoneType))
    if get_origin(hint) is Annotated:
        return _unwrapped(get_args(hint)[0])[0], get_args(hint)[1]
    return (type(get_args(hint)[0]) if get_origin(hint) is Literal else hint), None


def _arrow_type(hint: Any) -> pa.DataType:
    holds, note = _unwrapped(hint)
    if note is not None:
        return note
    if get_origin(holds) in (list, Sequence):
        return pa.list_(_arrow_type(get_args(holds)[0]))
    return next(arrow for python, arrow in ARROW.items() if issubclass(holds, python))
