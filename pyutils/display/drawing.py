"""What all of the report's pictures share."""

import base64
import hashlib
import io
import re
import textwrap
from collections.abc import Callable, Iterator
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
    """A figure and the numbers that it shows. `name` is safe as a file's."""

    name: str
    svg: bytes
    numbers: pa.Table
    by_patient: bool = False  # whether a row of the numbers can be one patient's

    @property
    def uri(self) -> str:
        return data_uri(self.svg, "image/svg+xml")

    def write(self, folder: Path, *, shared: bool = False) -> None:
        with written_whole(folder / f"{self.name}.svg") as partial:
            partial.write_bytes(self.svg)
        if not (shared and self.by_patient):
            write_tsv(folder / f"{self.name}.tsv", self.numbers)


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A figure in the report's style, in inches. Call `drawn` inside the block."""
    with matplotlib.rc_context(STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def drawn(figure: Figure, numbers: pd.DataFrame, *name: str, by_patient: bool = False) -> Drawn:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    text = "-".join(name)
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", text)[:150]
    # Names that differ only in what was replaced must not share a file.
    suffix = "" if safe == text else f"-{hashlib.sha256(text.encode()).hexdigest()[:6]}"
    return Drawn(safe + suffix, buffer.getvalue(), pa.Table.from_pandas(numbers, preserve_index=False), by_patient)


def remembered(memo: Memo, draw: Callable[..., Drawn], *arguments: Any, **options: Any) -> Drawn:
    """What `draw` gives, which a resumed run takes from the `memo` if the arguments are the same."""

    def pack() -> bytes:
        figure, buffer = draw(*arguments, **options), pa.BufferOutputStream()
        about = {"name": figure.name, "svg": figure.svg, "by_patient": "yes" * figure.by_patient}
        feather.write_feather(figure.numbers.replace_schema_metadata(about), buffer)
        return bytes(buffer.getvalue())

    table = feather.read_table(pa.BufferReader(memo.kept(pack, draw.__name__, arguments, options)))
    about = table.schema.metadata
    return Drawn(about[b"name"].decode(), about[b"svg"], table, bool(about[b"by_patient"]))


def wrapped(name: str, width: int = 40) -> str:
    """A user's name for something, in lines that fit a figure. Past three lines, its middle gives way."""
    if len(name) > 3 * width:
        name = f"{name[: 2 * width - 1]}…{name[-width:]}"
    return "\n".join(textwrap.wrap(name, width))


def data_uri(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
