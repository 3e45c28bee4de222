"""Classes and sites, which people type in more than one way."""

import re
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def spelling_key(text: str) -> str:
    """The same for texts that differ only in letter case, spacing, a final full stop or their Unicode form.

    Spreadsheets and pandas also turn 2 into 2.0.
    """
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".").replace("−", "-")
    if re.fullmatch(r"-?\d+[.,]\d+(e[-+]?\d+)?", key) and (number := float(key.replace(",", "."))).is_integer():
        return str(int(number))
    return key


def classes_of(cells: "pd.Series") -> "pd.Series":
    """Each class under the first of its spellings in alphabetical order."""
    spellings = sorted(cells.dropna().unique(), reverse=True)
    first = {spelling_key(text): text for text in spellings}
    return cells.map({text: first[spelling_key(text)] for text in spellings})
