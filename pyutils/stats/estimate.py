"""A number with its uncertainty."""

from math import nan
from typing import NamedTuple


class Estimate(NamedTuple):
    """With its 95% interval, where there is one."""

    value: float
    low: float = nan
    high: float = nan
