"""How the page writes numbers. A missing one is blank."""

from collections.abc import Iterable

from pyutils.task.errors import examples


class Rounded(str):
    """A number as it is shown. Tables are sorted by its `exact` value."""

    exact: float | None = None


def _rounded(value: float | None, layout: str) -> Rounded:
    text = Rounded("" if value is None else layout.format(value).replace("-", "\N{MINUS SIGN}", int(value < 0)))
    text.exact = None if value is None or value != value else float(f"{value:.6g}")
    return text


def rho(value: float | None) -> str:
    return _rounded(value, "{:z.2f}")


def p(value: float | None, at_floor: bool = False, equals: str = "") -> str:
    return _rounded(value, ("≤\N{NO-BREAK SPACE}" if at_floor else equals) + "{:.2g}")


def count(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}"


def share(value: float | None, digits: int = 0) -> str:
    return _rounded(value, f"{{:z.{digits}%}}")


def sortable(row: Iterable[str]) -> list[object]:
    """A row for the page's script, in which a rounded number is its text and its exact value."""
    return [[text, text.exact] if isinstance(text, Rounded) and text.exact is not None else text for text in row]


FILTERS = {function.__name__: function for function in (examples, rho, p, count, share, sortable)}
