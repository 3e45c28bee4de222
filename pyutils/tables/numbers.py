"""Numbers as tables spell them: with a decimal point or a decimal comma, and many words for 'missing'."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pyutils.task.errors import InputError

MISSING = re.compile(
    r"|na|n/a|#n/a|<na>|nan|null|'--|not reported|\[(not [a-z ]+|unknown|discrepancy)\]", re.IGNORECASE
)
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def is_missing(cell: str) -> bool:
    return MISSING.fullmatch(cell) is not None


class NumberReader:
    """Reads the numbers of one file. Call `finish` after the last: only the whole file shows what a comma means."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._comma: str | None = None
        self._comma_is_decimal = False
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
                "Write a plain number, or leave the cell empty if the value is missing."
            )
        return values

    def read_column(self, cells: Sequence[str], *, lines: Sequence[int], column: str) -> np.ndarray:
        joined = "".join(cells)
        # Only a comma or a cell that is no plain number needs its line.
        with suppress(ValueError):
            if "," not in joined and np.isfinite(values := np.array(cells, dtype=float)).all():
                self._point = self._point or "." in joined
                return values
        return np.array(
            [self.read([cell], line=at, columns=[column])[0] for cell, at in zip(cells, lines, strict=True)]
        )

    def finish(self) -> None:
        if self._comma and (self._point or not self._comma_is_decimal):
            raise InputError(
                f"{self._comma} may have a decimal comma or a thousands separator. "
                "Save the file with decimal points and no thousands separators."
            )


def _number(cell: str) -> float:
    """NaN for a missing value, infinity for text that is no number."""
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan if is_missing(cell) else math.inf
