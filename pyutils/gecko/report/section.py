"""What the report shows of GECKO."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from PIL import Image

from pyutils.display.drawing import PALETTE, Drawn, data_uri
from pyutils.display.overlays import as_jpeg, attention_map
from pyutils.display.section import Handed, LeftOut, Named, Renamed, Section
from pyutils.display.sharing import Safe, group_size, only
from pyutils.gecko.charts import chart_concepts
from pyutils.gecko.checkpoint import load_checkpoint, save_checkpoint
from pyutils.gecko.lead import PLAIN
from pyutils.gecko.report.figures import shots_figure
from pyutils.gecko.report.methods import describe, in_words
from pyutils.gecko.settings import ANCHORED, LEAD
from pyutils.gecko.tables import GECKO_TABLES
from pyutils.store.memo import Memo
from pyutils.tables.parquet import Row
from pyutils.tables.results import CHART_CONCEPTS, write_with_tsv
from pyutils.task.files import written_whole

# The page has this many slides; every slide's map and top tiles are files.
MOST_SLIDES, MAP_PX, TILE_PX, MOST_BARS = 120, 420, 96, 12
SHARED = "about choice words concepts zero full plain chosen contrasts table patients figures accuracy attention_tests"
SHARED_NOTES = ("training", "attention", "evaluation", "the bags")
ORDER = (LEAD, "mean", "gecko", "gecko_genes", ANCHORED, "dual_abmil", "gecko_keep", "top_k_prior", "mean_prior")
# The one embedding by which each method is drawn beside the others.
COMPARED = dict.fromkeys(("gecko", "gecko_genes", ANCHORED), "ensemble")
COMPARED |= dict.fromkeys(("mean", "abmil", "tangle", "intra", "panther"), "deep") | {"top_k_prior": "concept"}


def gecko_section(
    folder: Path, strips: Mapping[str, Path], pictures: Mapping[str, tuple[Path, Sequence[Path]]], out: Path
) -> Row:
    """`strips` has each slide's top tiles, and `pictures` its thumbnail and grids."""
    about, summary = GECKO_TABLES.provenance(folder), GECKO_TABLES.read(folder, "summary")
    choice = about["choice"]
    section: Row = {
        name: GECKO_TABLES.rows(folder, name) for name in ("notes", "exclusions", "concepts", "attention_tests")
    }
    table: dict[tuple[str, str], dict[int | None, Row]] = defaultdict(dict)
    for row in sorted(GECKO_TABLES.rows(folder, "summary"), key=_place):
        table[row["method"], row["embedding"]][row["shots"]] = row
    # The concepts' scores are the lead's if it has any, and otherwise those of the paper's method or of no training.
    by_concepts = next(
        own
        for own in (choice["lead"], "gecko", "mean_prior")
        if 0 in table.get((own, "concept"), ()) or own == "mean_prior"
    )
    accuracy = GECKO_TABLES.read(folder, "concept_accuracy").query("method == @by_concepts")
    accuracy = accuracy.groupby(["measure", "top"], sort=False)[["accuracy", "chance"]].mean().reset_index()
    contrasts = GECKO_TABLES.rows(folder, "contrasts")
    return section | {
        "about": about,
        "choice": choice,
        "words": in_words,
        "zero": table.get((by_concepts, "concept"), {}).get(0),
        "full": table.get((LEAD, "chosen"), table.get((choice["lead"], choice["embedding"]), {})).get(None),
        "plain": table.get(PLAIN, {}).get(None),
        "chosen": Counter(row["method"] for row in GECKO_TABLES.rows(folder, "leads") if row["chosen"]),
        "contrasts": {(row["against"], row["shots"]): row for row in contrasts if row["method"] == "gecko"},
        "table": dict(table),
        "patients": GECKO_TABLES.read(folder, "folds").dropna(subset="label")["patient_id"].nunique(),
        "capped": summary[summary["fewest_labels"] < summary["shots"]]["fewest_labels"].min()
        if len(summary)
        else np.nan,
        "figures": list(_figures(summary)),
        "accuracy": accuracy.to_dict("records"),
        "inks": {name: PALETTE[at % len(PALETTE)] for at, name in enumerate(about["classes"])},
        "slides": _slides(folder, strips, pictures, out),
    }


def _place(row: Row) -> tuple[int, str]:
    name = "gecko_keep" if row["method"].startswith("gecko_keep") else row["method"]
    return ORDER.index(name) if name in ORDER else len(ORDER), row["method"]


def _figures(summary: pd.DataFrame) -> Iterator[Drawn]:
    curves = dict(list(summary.groupby(["method", "embedding"])))
    if own := {name: curves["gecko", name] for name in ("ensemble", "deep", "concept") if ("gecko", name) in curves}:
        yield shots_figure("embeddings", "The embeddings of gecko", own)
    if not COMPARED.items().isdisjoint(curves):
        # Scores with no probe come from a method's concepts, whichever embedding is probed.
        zero = summary[(summary["shots"] == 0) & (summary["embedding"] == "concept")]
        compared = {
            method: pd.concat([zero[zero["method"] == method], curves[method, embedding].query("shots != 0")])
            for method, embedding in COMPARED.items()
            if (method, embedding) in curves
        }
        yield shots_figure("baselines", "Against the baselines", compared)


def _slides(
    folder: Path, strips: Mapping[str, Path], pictures: Mapping[str, tuple[Path, Sequence[Path]]], out: Path
) -> list[Row]:
    concepts, top = (
        dict(list(GECKO_TABLES.read(folder, name).groupby("slide_id"))) for name in ("slide_concepts", "top_tiles")
    )
    labels = GECKO_TABLES.read(folder, "folds").dropna(subset="label").set_index("patient_id")["label"].to_dict()
    calls, about = {row["slide_id"]: row for row in GECKO_TABLES.rows(folder, "calls")}, GECKO_TABLES.provenance(folder)
    rows = pq.read_table(folder / "predictions.parquet", filters=[("method", "=", LEAD)]).to_pylist()
    learned = {row["patient_id"]: about["classes"][np.argmax(row["scores"])] for row in rows}
    names = sorted(concepts)
    shown, slides = {names[at * len(names) // MOST_SLIDES] for at in range(MOST_SLIDES) if names}, []
    for batch in pq.ParquetFile(folder / "attention.parquet").iter_batches(batch_size=1):
        (row,) = batch.to_pylist()
        slide, image = row["slide_id"], None
        if row["x"]:
            image = attention_map(
                np.column_stack([row["x"], row["y"]]), np.array(row["attention"]), len(top[slide]), pictures.get(slide)
            )
            with written_whole(out / f"{slide}.jpg") as partial:
                partial.write_bytes(as_jpeg(image))
        if slide in shown:
            patient = concepts[slide]["patient_id"].iloc[0]
            slides.append(
                {
                    "slide_id": slide,
                    "label": labels.get(patient),
                    "call": calls[slide],
                    "learned": learned.get(patient),
                    "map": image and data_uri(as_jpeg(image, longest_px=MAP_PX), "image/jpeg"),
                    "strip": _strip(strips[slide]) if slide in strips else None,
                    "top": top[slide].astype(object).where(top[slide].notna(), None).to_dict("records"),
                    "bars": concepts[slide].nlargest(MOST_BARS, "value").to_dict("records"),
                }
            )
    return slides


def _strip(path: Path) -> str:
    with Image.open(path) as image:
        first = image.crop((0, 0, min(image.width, 10 * image.height), image.height))
    return data_uri(as_jpeg(first, longest_px=TILE_PX * first.width // first.height), "image/jpeg")


def _read(handed: Handed) -> Row | None:
    if not (tables := handed.only("tables")):
        return None
    strips = {file.stem: file for folder in handed.files["top_tiles"].values() for file in folder.glob("*.jpg")}
    return gecko_section(tables, strips, handed.pictures, handed.out / "gecko" / "attention")


def _share(gecko: Row | None, memo: Memo) -> Safe | None:
    if not gecko:
        return None
    notes = [note for note in gecko["notes"] if note["what"] in SHARED_NOTES]
    return only(gecko, SHARED, notes=notes, capped=group_size(gecko["capped"]) or 0)


def _left_out(gecko: Row | None) -> Iterator[LeftOut]:
    for row in gecko["exclusions"] if gecko else ():
        yield LeftOut(row["kind"], row["id"], f"{row['scope']} (GECKO)", row["reason"])


def _join(handed: Handed) -> Iterator[Named]:
    """The concepts of each chart of each atlas."""
    if not (tables := handed.only("tables")):
        return
    for encoder, atlas in handed.files_of("atlas")["tables"].items():
        rows = chart_concepts(pd.read_parquet(atlas / "patients.parquet"), GECKO_TABLES.read(tables, "slide_concepts"))
        path = handed.out / "atlas" / encoder / "concepts.parquet"
        write_with_tsv(CHART_CONCEPTS, path, rows, {"features": encoder})
        yield Named("atlas", "concepts", encoder, path)


def _save(handed: Handed, renamed: Renamed, models: Path) -> None:
    for folder in handed.files["checkpoints"].values():
        # Those of single folds have a hyphen in their names.
        for path in (path for path in folder.glob("*.safetensors") if "-" not in path.name):
            _checkpoint(path, renamed, models / "gecko" / "checkpoints" / path.name)


def _checkpoint(path: Path, renamed: Renamed, out: Path) -> None:
    """Without the concepts' single examples, which only the baseline `nearest_example` reads."""
    saved = load_checkpoint(path)
    concepts = replace(saved.prior.concepts, examples=saved.prior.concepts.examples[:0])
    prior = replace(saved.prior, concepts=concepts)
    save_checkpoint(replace(saved, prior=prior, patients=renamed(saved.patients)), out)


SECTION = Section(
    name="gecko",
    title="GECKO",
    package=__package__,
    read=_read,
    describe=describe,
    share=_share,
    aggregates=("gecko",),
    left_out=_left_out,
    join=_join,
    save=_save,
)
