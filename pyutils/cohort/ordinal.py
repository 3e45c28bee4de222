"""Stage and grade as numbers. With few events, a survival model cannot afford a column for each of their levels."""

import re

import pandas as pd

ORDERED = re.compile("stage|grade|gleason", re.IGNORECASE)
LEVEL = re.compile(r"(?:stage|grade|g|figo)?[ _]*(?P<number>10|[0-9]|iv|i{1,3})(?P<letter>[a-d])?[1-3]?(?: grade)?")
WORDS = {"low": 1, "well": 1, "intermediate": 2, "moderate": 2, "moderately": 2, "high": 3, "poor": 3, "poorly": 3}
NUMBERS = {"i": 1, "ii": 2, "iii": 3, "iv": 4} | {str(number): number for number in range(11)}


def in_order(values: pd.Series) -> pd.Series:
    """`Stage IIB` is 2.25, and `G3` is 3. Any other variable, or one with a level that has no place, stays as it is."""
    if pd.api.types.is_numeric_dtype(values) or not ORDERED.search(str(values.name)):
        return values
    places = {level: _place(level.casefold().strip()) for level in values.dropna().unique()}
    return values if None in places.values() else values.map(places).astype(float)


def _place(level: str) -> float | None:
    if parts := LEVEL.fullmatch(level):
        return NUMBERS[parts["number"]] + "abcd".index(parts["letter"] or "a") / 4
    return WORDS.get(level.partition(" ")[0])
