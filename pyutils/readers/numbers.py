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
GROUPED = re.compile(r"[-+−]?\d{1,3}([\s'’]\d{3})+([.,]\d+)?")
NUMBER = re.compile(rf"[-+−]?[\d.,]+([eE][-+]?\d+)?|{GROUPED.pattern}")
# No log2 expression value is this large, and nearly every sample of a linear table has one that is.
LARGEST_LOG = 50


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


def without_percent(cell: str) -> str:
    return cell.removesuffix("%").rstrip()


def has_decimal_comma(cell: str) -> bool:
    return re.fullmatch(r"[-+−]?\d+,\d+", cell) is not None and not MAYBE_THOUSANDS.fullmatch(cell)


def read_column(
    cells: Sequence[str], *, lines: Sequence[int], column: str, file: str, decimal_commas: bool = False
) -> np.ndarray:
    """One column by itself. `decimal_commas` says that some cell of the file certainly has one."""
    # Beside a cell with no sign, 0.5 could be half or half a per cent, so the signs then stay and are refused.
    if all(cell.endswith("%") or is_missing(cell) for cell in cells):
        cells = [without_percent(cell) for cell in cells]
    pointed = [at for at, cell in enumerate(cells) if "." in cell] if decimal_commas else []
    if pointed and all(MAYBE_THOUSANDS.fullmatch(cells[at].replace(".", ",")) for at in pointed):
        raise InputError(
            f"{file}, line {lines[pointed[0]]}, column '{column}': '{cells[pointed[0]]}' is ambiguous beside cells "
            "with a decimal comma or a thousands separator. Save the file with no thousands separators."
        )
    values = _column(cells, lines, column, NumberReader(file, decimal_commas=decimal_commas))
    check_points(values, f"{file}, column '{column}'")
    return values


def check_points(values: np.ndarray, place: str) -> None:
    """Refuse whole numbers whose thousands are set off by a point, such as 437 beside 5.608."""
    if not LARGEST_LOG < np.nanmax(values, initial=0) < 1000:
        return
    positive = values[values > 0]
    whole, pointed = positive[positive % 1 == 0], positive[positive % 1 != 0]
    if not len(pointed) or 20 * len(whole) < len(positive) or pointed.min() < 1:
        return
    has_three_decimals = np.allclose(pointed, pointed.round(3), 0) and np.mean(pointed != pointed.round(2)) > 0.5
    # True decimals are about as large as the whole numbers beside them, and thousands would look far smaller.
    if has_three_decimals and np.quantile(whole, 0.9) > max(LARGEST_LOG, 10 * np.median(pointed)):
        raise InputError(
            f"{place}: '{pointed[0]:.3f}' may have a decimal point or a thousands separator, beside whole numbers "
            f"such as {whole.max():.0f}. Save the file with no thousands separators."
        )


def _column(cells: Sequence[str], lines: Sequence[int], column: str, reader: NumberReader) -> np.ndarray:
    # Only a comma or a cell that is no plain number needs its line.
    with suppress(ValueError):
        if np.isfinite(values := np.array(cells, dtype=float)).all():
            return values
    values = np.array(
        [reader.read([cell], line=at, columns=[column])[0] for cell, at in zip(cells, lines, strict=True)]
    )
    reader.finish()
    return values


def _number(cell: str) -> float:
    """NaN for a missing value, infinity for text that is no number."""
    digits = re.sub(r"[\s'’]", "", cell) if GROUPED.fullmatch(cell) else cell
    try:
        return float(digits.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan if is_missing(cell) else math.inf
