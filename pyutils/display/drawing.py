"""What all of the report's pictures share."""

import base64
import hashlib
import io
import json
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure
from pyarrow import feather

from pyutils.store.memo import Memo
from pyutils.tables.results import write_tsv
from pyutils.task.files import written_whole

# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, ORANGE, GREY, DARK_GREY = "#0072b2", "#d55e00", "#b4bac2", "#56606b"
PALETTE = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    # An offset would label 1,999 and 2,000 as -1 and 0.
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "svg.hashsalt": "histosignal",
    # Text stays text, which a journal's template can restyle.
    "svg.fonttype": "none",
    # Names from users' files may hold dollar signs.
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Drawn:
    """A figure and the numbers that it shows."""

    parts: tuple[str, ...]  # of its name: its kind, and then what it is of
    svg: bytes
    numbers: pa.Table

    @property
    def name(self) -> str:
        """Safe as a file's. Names that differ only in what was replaced must not share one."""
        safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", text := "-".join(self.parts))[:150]
        return safe if safe == text else _marked(safe, text)

    @property
    def width_pt(self) -> int:
        """The width at which its text has the size that it was drawn in."""
        return int(re.findall(rb'<svg [^>]*?width="(\d+)', self.svg[:1000])[0])

    @property
    def uri(self) -> str:
        return data_uri(self.svg, "image/svg+xml")


def write_figures(figures: Iterable[Drawn], folder: Path) -> dict[str, str]:
    """Returns the files' names by the figures', for those that differ only in case: a Mac's disk takes them for one."""
    named = {figure.name: figure for figure in figures}
    alike = Counter(name.casefold() for name in named)
    renamed = {name: _marked(name, name) for name in named if alike[name.casefold()] > 1}
    for name, figure in named.items():
        with written_whole(folder / f"{renamed.get(name, name)}.svg") as partial:
            partial.write_bytes(figure.svg)
        write_tsv(folder / f"{renamed.get(name, name)}.tsv", figure.numbers)
    return renamed


def _marked(name: str, text: str) -> str:
    return f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A figure in the report's style, in inches. Call `drawn` inside the block."""
    with matplotlib.rc_context(STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def drawn(figure: Figure, numbers: pd.DataFrame, *name: str) -> Drawn:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return Drawn(name, buffer.getvalue(), pa.Table.from_pandas(numbers, preserve_index=False))


def remembered(memo: Memo, draw: Callable[..., Drawn], *arguments: Any, **options: Any) -> Drawn:
    """What `draw` gives, which a resumed run takes from the `memo` if the arguments are the same."""

    def pack() -> bytes:
        figure, buffer = draw(*arguments, **options), pa.BufferOutputStream()
        stamp = {"parts": json.dumps(figure.parts), "svg": figure.svg}
        feather.write_feather(figure.numbers.replace_schema_metadata(stamp), buffer)
        return bytes(buffer.getvalue())

    table = feather.read_table(pa.BufferReader(memo.kept(pack, draw.__name__, arguments, options)))
    stamp = table.schema.metadata
    return Drawn(tuple(json.loads(stamp[b"parts"])), stamp[b"svg"], table)


def wrapped(name: str, width: int = 40) -> str:
    """A user's name for something, in lines that fit a figure. Past three lines, its middle gives way."""
    if len(name) > 3 * width:
        name = f"{name[: 2 * width - 1]}…{name[-width:]}"
    return "\n".join(textwrap.wrap(name, width))


def data_uri(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
