"""A results folder as data frames, AnnData and plots."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from html import escape
from pathlib import Path

import anndata
import pandas as pd

from pyutils.export.patients import patients_as_anndata
from pyutils.tables.parquet import stamp_of
from pyutils.task.errors import InputError, examples

# These have a file for each slide, are read by `Results.embeddings`, or are not this run's tables.
NOT_LISTED = ("features", "representations", "pipeline_info", "simulated", "share", "models", "earlier")
# From the 96 dots per inch of SVG.
SCALE = 300 / 96


@dataclass(frozen=True)
class Plot:
    """One of the report's figures. A notebook draws it, and `numbers` has what it shows."""

    svg: str = field(repr=False)
    numbers: pd.DataFrame

    def save(self, path: str | os.PathLike[str]) -> None:
        """As SVG, PDF, PNG or JPEG, whichever the name ends in. Pictures have 300 dots per inch."""
        import vl_convert

        writers: dict[str, Callable[[str], bytes]] = {
            ".svg": str.encode,
            ".pdf": vl_convert.svg_to_pdf,
            ".png": partial(vl_convert.svg_to_png, scale=SCALE),
            **dict.fromkeys((".jpg", ".jpeg"), partial(vl_convert.svg_to_jpeg, scale=SCALE)),
        }
        if not (writer := writers.get(Path(path).suffix.lower())):
            raise InputError(f"{path}: a figure cannot be saved in that format. End the name in {', '.join(writers)}.")
        Path(path).write_bytes(writer(self.svg))

    def _repr_svg_(self) -> str:
        return self.svg


@dataclass(frozen=True)
class Report:
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """One HTML file, with every picture inside it."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{path}: the report is a web page. End the name in .html, and print that for a PDF.")
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, so that its styles and the notebook's do not meet.
        return f'<iframe srcdoc="{escape(self.html)}" style="width: 100%; height: 80vh; border: 0"></iframe>'


@dataclass(frozen=True)
class Results:
    """Files are read when they are asked for. `docs/outputs.md` explains every table."""

    folder: Path
    # A temporary folder lasts as long as this refers to it.
    _owner: object = field(default=None, repr=False, compare=False)
    # Writes the report, its figures and the record of the run, where that was left until one is asked for.
    _draw: Callable[[], object] = field(default=lambda: None, repr=False, compare=False)

    def __fspath__(self) -> str:
        """The whole folder, as `apply` and `shutil.copytree` take it."""
        self._draw()
        return str(self.folder)

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes, such as `benchmark/scores`."""
        folders = (folder for folder in self.folder.iterdir() if folder.name not in NOT_LISTED)
        files = (file for folder in folders for file in folder.glob("**/*.parquet"))
        return sorted(file.relative_to(self.folder).as_posix().removesuffix(".parquet") for file in files)

    @property
    def plots(self) -> list[str]:
        """The names that `plot` takes."""
        return sorted(file.stem for file in Path(self).glob("figures/*.svg"))

    @property
    def encoders(self) -> list[str]:
        """Without the tissue types that were pooled alone, whose names `embeddings` takes too."""
        means = self.folder.glob("representations/*/mean.parquet")
        return sorted(file.parent.name for file in means if "tissue_type" not in stamp_of(file))

    @property
    def report(self) -> Report:
        """The whole page, which a notebook shows."""
        return Report(self._file("report.html", "report", []).read_text(encoding="utf-8"))

    @property
    def verdicts(self) -> pd.DataFrame:
        """The benchmark's answer, by target."""
        return self.table("benchmark/verdicts").set_index("target")

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self._file(f"{name}.parquet", f"table '{name}'", self.tables))

    def plot(self, name: str) -> Plot:
        path = self._file(f"figures/{name}.svg", f"plot '{name}'", self.plots)
        return Plot(path.read_text(encoding="utf-8"), pd.read_csv(path.with_suffix(".tsv"), sep="\t"))

    def embeddings(self, encoder: str | None = None, *, pooling: str = "mean") -> anndata.AnnData:
        """Patients by dimensions, with their sites, folds and targets in `obs`. One encoder needs no name."""
        if encoder is None and len(self.encoders) != 1:
            raise InputError(f"{self.folder} has these encoders: {examples(self.encoders, 20) or 'none'}. Name one.")
        name = f"{encoder or self.encoders[0]}/{pooling}"
        path = self._file(f"representations/{name}.parquet", f"embeddings '{name}'", self.encoders)
        return patients_as_anndata(path, self.folder / "cohort")

    def _file(self, name: str, what: str, choices: list[str]) -> Path:
        # A few tables, such as Table 1, are made with the report.
        if not (self.folder / name).is_file():
            self._draw()
        if not (self.folder / name).is_file():
            raise InputError(f"{self.folder} has no {what}. It has: {examples(choices, 100) or 'none'}.")
        return self.folder / name


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Open the `--outdir` of a run. Raises `InputError` if it is none."""
    if not (Path(folder) / "cohort" / "patients.parquet").is_file():
        raise InputError(f"{folder} has no cohort/patients.parquet. Give the --outdir of a finished run.")
    return Results(Path(folder).absolute())
