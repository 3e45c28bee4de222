"""Which tissue type carries one target, as a sentence and as a picture."""

from collections.abc import Collection, Mapping, Sequence

from pyutils.benchmark.report.carriers import Part, carried, named_parts, parts_figure
from pyutils.display.drawing import GREY, Drawn
from pyutils.display.references import listed
from pyutils.explain.tissue_types import AMOUNT, APPEARANCE, SITE, TypeCarrier


def in_words(row: TypeCarrier) -> str:
    """Such as `more tumour`, `the appearance of stroma` or `type 3 (less of it)`."""
    amount, of_class = {1: "more", -1: "less"}.get(row.direction or 0), f" in {row.class_}" if row.class_ else ""
    words = {
        SITE: "the hospital",
        APPEARANCE: f"the appearance of {row.type}",
        AMOUNT: f"{amount or 'the amount of'} {row.type}",
    }
    return words.get(row.part, f"{row.type} ({amount} of it)" if amount else str(row.type)) + of_class


def _part(row: TypeCarrier, ink: str = GREY) -> Part:
    return Part((row.type, row.part), in_words(row), row.share, ink, row.direction, row.carries and row.part != SITE)


def first_type(carriers: Sequence[TypeCarrier]) -> str | None:
    """The one that carries most of one target, if any stands out."""
    return next((part.keys[0] for part in named_parts(list(map(_part, carriers)))), None)


def sentence(carriers: Sequence[TypeCarrier], following_site: Collection[str]) -> str:
    """From one target's rows, and the types whose shares differ much between hospitals."""
    parts = [_part(row) for row in carriers if row.type]
    if not (named := named_parts(parts)):
        return "No one tissue type stands out as its carrier."
    following = list(dict.fromkeys(str(part.keys[0]) for part in named if part.keys[0] in following_site))
    caution = f" Hospitals differ much in their share of {listed(following)}." if following else ""
    is_spread = sum(part.share.value for part in parts) > 2 * sum(part.share.value for part in named)
    return f"By tissue type, {carried(named, 'goes with')}{' More is spread over the others.' * is_spread}{caution}"


def types_figure(carriers: Sequence[TypeCarrier], colours: Mapping[str, str]) -> Drawn:
    parts, first = [_part(row, colours.get(row.type or "", GREY)) for row in carriers], carriers[0]
    key = {ink: name for name, ink in colours.items()} | {GREY: "the hospital, or the rest"}
    name, title = ("tissues", first.target, first.features), f"The tissue types that carry {first.target}"
    return parts_figure(parts, name, columns=("type", "part"), title=title, key=key)
