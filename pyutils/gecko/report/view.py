"""What the report shows of GECKO."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from PIL import Image

from pyutils.display.drawing import PALETTE, Drawn, data_uri
from pyutils.display.overlays import as_jpeg, attention_map
from pyutils.display.references import titled
from pyutils.display.section import Handed
from pyutils.gecko.report.figures import shots_figures
from pyutils.gecko.settings import ANCHORED, LEAD, MEAN, Choice
from pyutils.gecko.tables import (
    Call,
    Contrast,
    GeckoStamp,
    GeckoTables,
    Maps,
    SlideConcept,
    Summary,
    TopTile,
    read_stamp,
)
from pyutils.task.files import written_whole

# The page has this many slides; every slide's map and top tiles are files.
MOST_SLIDES, MAP_PX, TILE_PX, MOST_BARS = 120, 420, 96, 12
ORDER = (LEAD, "mean", "gecko", "gecko_genes", ANCHORED, "dual_abmil", "gecko_keep", "top_k_prior", "mean_prior")
IN_WORDS = {
    "gecko": "GECKO",
    "anchored": "anchored attention",
    "abmil": "supervised ABMIL",
    "conceppath": "supervised ConcepPath with prompts learned as vectors",
    "gecko_genes": "GECKO pretrained with expression",
    "gecko_keep": "GECKO with another share of negatives",
    "dual_abmil": "GECKO with attention in both branches",
    "tangle": "TANGLE",
    "intra": "contrastive pretraining on halves of a slide",
    "panther": "PANTHER",
    "mean": "mean pooling",
    "mean_prior": "the mean of the untrained concept scores",
    "top_k_prior": "the highest untrained concept scores",
    "mi_zero": "MI-Zero",
    "conceppath_zero": "ConcepPath with no training",
    "nearest_example": "similarity to the nearest example",
}


def in_words(method: str) -> str:
    """A method's name may go on with a setting: a share of negatives, a number of tiles or an encoder."""
    name = max(filter(method.startswith, IN_WORDS), key=len, default=method)
    setting = method.removeprefix(name).lstrip("_:")
    return IN_WORDS.get(name, name) + f" ({titled(setting)})" * bool(setting)


@dataclass(frozen=True)
class ShownSlide:
    call: Call
    label: str | None
    learned: str | None  # the lead's held-out call
    map: str | None
    strip: str | None
    top: list[TopTile]
    bars: list[SlideConcept]


@dataclass(frozen=True)
class GeckoView:
    stamp: GeckoStamp
    choice: Choice
    tables: GeckoTables  # but for its largest
    table: dict[tuple[str, str], dict[int | None, Summary]]  # by method and embedding, and by shots
    zero: Summary | None  # of the concepts, with no probe
    full: Summary | None  # of the lead, with all labels
    plain: Summary | None
    chosen: Counter[str]  # how many folds chose each method
    contrasts: dict[tuple[str, int | None], Contrast]  # GECKO's, by rival and shots
    patients: int
    capped: int  # the fewest labels of a class that had fewer than were asked for, or 0
    accuracy: dict[tuple[str, int], np.ndarray]  # by measure and top concepts: the share right, and by chance
    figures: list[Drawn]
    inks: dict[str, str]
    slides: list[ShownSlide]

    words = staticmethod(in_words)


def read_view(handed: Handed) -> GeckoView | None:
    if not (folder := handed.only("tables")):
        return None
    stamp = read_stamp(folder)
    choice = stamp.choice
    assert choice
    tables = GeckoTables.read(folder, *GeckoTables.kinds().keys() - {"predictions", "scores"})
    table: dict[tuple[str, str], dict[int | None, Summary]] = {}
    for row in sorted(tables.summary, key=_place):
        table.setdefault((row.method, row.embedding), {})[row.shots] = row
    # The concepts' scores are the lead's if it has any, and otherwise those of the paper's method or of no training.
    by_concepts = next((name for name in (choice.lead, "gecko") if 0 in table.get((name, "concept"), ())), "mean_prior")
    by_fold = defaultdict(list)
    for fold in (fold for fold in tables.concept_accuracy if fold.method == by_concepts):
        by_fold[fold.measure, fold.top].append((fold.accuracy, fold.chance))
    labels = {row.patient_id: row.label for row in tables.folds if row.label is not None}
    short = [row.fewest_labels for row in tables.summary if row.fewest_labels and row.fewest_labels < (row.shots or 0)]
    return GeckoView(
        stamp=stamp,
        choice=choice,
        tables=tables,
        table=table,
        zero=table.get((by_concepts, "concept"), {}).get(0),
        full=table.get((LEAD, "chosen"), table.get((choice.lead, choice.embedding), {})).get(None),
        plain=table.get((MEAN, "deep"), {}).get(None),
        chosen=Counter(row.method for row in tables.leads if row.chosen),
        contrasts={(row.against, row.shots): row for row in tables.contrasts if row.method == "gecko"},
        patients=len(labels),
        capped=min(short, default=0),
        accuracy={key: np.mean(shares, axis=0) for key, shares in by_fold.items()},
        figures=list(shots_figures(GeckoTables.kinds()["summary"].frame(folder / "summary.parquet"))),
        inks={name: PALETTE[at % len(PALETTE)] for at, name in enumerate(stamp.classes)},
        slides=list(_slides(folder, handed, stamp.classes, labels)),
    )


def _place(row: Summary) -> tuple[int, str]:
    name = "gecko_keep" if row.method.startswith("gecko_keep") else row.method
    return ORDER.index(name) if name in ORDER else len(ORDER), row.method


def _slides(folder: Path, handed: Handed, classes: list[str], labels: Mapping[str, str]) -> Iterator[ShownSlide]:
    """Writes every slide's map, and yields the slides of the page."""
    strips = {file.stem: file for batch in handed.files["top_tiles"].values() for file in batch.glob("*.jpg")}
    maps, top = Maps.read(folder, "calls", "top_tiles"), defaultdict(list)
    for tile in maps.top_tiles:
        top[tile.slide_id].append(tile)
    calls = sorted(maps.calls, key=lambda call: call.slide_id)
    spread = [calls[at * len(calls) // MOST_SLIDES] for at in range(MOST_SLIDES) if calls]
    shown = {call.slide_id: call for call in spread}
    led = pq.read_table(folder / "predictions.parquet", filters=[("method", "=", LEAD)])
    learned = {row.patient_id: classes[row.scores.argmax()] for row in GeckoTables.kinds()["predictions"].records(led)}
    concepts = Maps.kinds()["slide_concepts"].read(folder / "slide_concepts.parquet")
    for batch in pq.ParquetFile(folder / "attention.parquet").iter_batches(batch_size=1):
        (row,) = Maps.kinds()["attention"].records(batch)
        slide, image = row.slide_id, None
        if row.x is not None:
            corners, weights = np.column_stack([row.x, row.y]), row.attention.astype(float)
            image = attention_map(corners, weights, len(top[slide]), handed.pictures.get(slide))
            with written_whole(handed.out / "gecko" / "attention" / f"{slide}.jpg") as partial:
                partial.write_bytes(as_jpeg(image))
        if call := shown.get(slide):
            strongest = concepts.filter(pc.field("slide_id") == slide).sort_by([("value", "descending")])[:MOST_BARS]
            yield ShownSlide(
                call=call,
                label=labels.get(call.patient_id),
                learned=learned.get(call.patient_id),
                map=data_uri(as_jpeg(image, longest_px=MAP_PX), "image/jpeg") if image else None,
                strip=_strip(strips[slide]) if slide in strips else None,
                top=top[slide],
                bars=Maps.kinds()["slide_concepts"].records(strongest),
            )


def _strip(path: Path) -> str:
    with Image.open(path) as image:
        first = image.crop((0, 0, min(image.width, 10 * image.height), image.height))
    return data_uri(as_jpeg(first, longest_px=TILE_PX * first.width // first.height), "image/jpeg")
