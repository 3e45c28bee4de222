"""Numbers as tables spell them: with a decimal point or a decimal comma, and many words for 'missing'."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pyutils.task.errors import InputError

MISSING = re.compile(
    r"|na|n/a|#n/a|<na>|nan|null|'?--|unknown|not[ _](reported|performed|done|tested|assessed|evaluated|available)"
    r"|\[(not [a-z ]+|unknown|discrepancy)\]",
    re.IGNORECASE,
)
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def is_missing(cell: str) -> bool:
    return MISSING.fullmatch(cell) is not None


class NumberReader:
    """Reads the numbers of one file. Call `finish` after the last: only the whole file shows what a comma means."""

    def __init__(self, name: str, *, decimal_commas: bool = False) -> None:
        self._name = name
        self._comma: str | None = None
        self._comma_is_decimal = decimal_commas
        self._point = False

    def read(self, cells: Sequence[str], *, line: int, columns: Sequence[str]) -> np.ndarray:
        """One row's values, NaN where missing."""
        joined = "".join(cells)
        self._point = self._point or "." in joined
        plain = cells
        if "," in joined:
            commas = [cell for cell in cells if "," in cell]
            self._comma = self._comma or f"{self._name}, line {line}: '{commas[0]}'"
            self._comma_is_decimal = self._comma_is_decimal or not all(map(MAYBE_THOUSANDS.fullmatch, commas))
            plain = [cell.replace(",", ".") for cell in cells]
        try:
            values = np.array(plain, dtype=float)
        except ValueError:
            values = np.array([_number(cell) for cell in plain])
        if np.isinf(values).any():
            at = int(np.isinf(values).argmax())
            raise InputError(
                f"{self._name}, line {line}, column '{columns[at]}': '{cells[at]}' is not a finite number. "
                "Write a plain number with no thousands separator, or leave the cell empty if the value is missing."
            )
        return values

    def finish(self) -> None:
        if self._comma and (self._point or not self._comma_is_decimal):
            raise InputError(
                f"{self._comma} may have a decimal comma or a thousands separator. "
                "Save the file with decimal points and no thousands separators."
            )


def has_decimal_comma(cell: str) -> bool:
    return re.fullmatch(r"[-+−]?\d+,\d+", cell) is not None and not MAYBE_THOUSANDS.fullmatch(cell)


def read_column(
    cells: Sequence[str], *, lines: Sequence[int], column: str, file: str, decimal_commas: bool = False
) -> np.ndarray:
    """One column by itself. `decimal_commas` says that some cell of the file certainly has one."""
    pointed = [at for at, cell in enumerate(cells) if "." in cell] if decimal_commas else []
    if pointed and all(MAYBE_THOUSANDS.fullmatch(cells[at].replace(".", ",")) for at in pointed):
        raise InputError(
            f"{file}, line {lines[pointed[0]]}, column '{column}': '{cells[pointed[0]]}' is ambiguous beside cells "
            "with a decimal comma or a thousands separator. Save the file with no thousands separators."
        )
    # Only a comma or a cell that is no plain number needs its line.
    with suppress(ValueError):
        if np.isfinite(values := np.array(cells, dtype=float)).all():
            return values
    reader = NumberReader(file, decimal_commas=decimal_commas)
    values = np.array(
        [reader.read([cell], line=at, columns=[column])[0] for cell, at in zip(cells, lines, strict=True)]
    )
    reader.finish()
    return values


def _number(cell: str) -> float:
    """NaN for a missing value, infinity for text that is no number."""
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan if is_missing(cell) else math.inf
