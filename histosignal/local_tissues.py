"""The steps of tissue types in the user's process: those before any target is scored, and those after."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from pyutils.benchmark.plan import BenchmarkJobs
from pyutils.encoders.importing import read_features
from pyutils.export.tiles import TileTables, run_maps
from pyutils.pooling.patients import usable_slides
from pyutils.predict.settings import Part
from pyutils.run.batches import Batch
from pyutils.run.local import LocalRun
from pyutils.tables.features import SlideFeatures
from pyutils.tables.names import MIX, SAMPLE
from pyutils.task.records import read_record, record_of
from pyutils.tissues.assigning import run_typing
from pyutils.tissues.choosing import run_choice
from pyutils.tissues.cohort import run_shares
from pyutils.tissues.examples import run_examples
from pyutils.tissues.fitting import run_fitting
from pyutils.tissues.inputs import TypeExamples
from pyutils.tissues.plan import TissueJobs, Typing
from pyutils.tissues.targets import run_carriers


def find_types(run: LocalRun) -> None:
    jobs = record_of(TissueJobs, run.jobs)
    for encoder, job in jobs.encoders.items() if jobs else ():
        if encoder in run.means:
            _find(run, encoder, job)


def explain_by_types(run: LocalRun) -> None:
    for encoder in (encoder for encoder in run.means if Part(encoder, MIX) in run.derived):
        _explain(run, encoder)


def _find(run: LocalRun, encoder: str, job: Typing) -> None:
    work, batches, mean = run.work / "tissues" / encoder, run.cohort.batches, run.means[encoder]
    model, shown = Path(job.saved or work / "types.safetensors"), []
    if job.fitting.names:
        shown.append(work / "examples.parquet")
        named = read_record(TypeExamples, run.work / "tissue_types.json")
        run_examples(named, encoder, partial(_slides, run, encoder, batches), shown[0])
    if not job.saved:
        run.starting(f"Fitting the tissue types of {encoder}")
        run_fitting(job.fitting, run.reduced[Part(encoder, SAMPLE)], shown, mean, run.status, model)
    if not model.exists():
        return
    typed = [work / batch.name / "typed.parquet" for batch in batches]
    for batch, table in zip(batches, typed, strict=True):
        run.starting(f"Giving tiles their types, {batch.name}")
        run_typing(model, partial(_slides, run, encoder, [batch]), run.status, table)
    run_shares(model, typed, mean, run.status, pictured=False, work=work, out=run.out)
    run.derived[Part(encoder, MIX)] = work / "mix.parquet"
    for file in run.out.glob(f"representations/{encoder}@*/mean.parquet"):
        run.derived[Part(file.parent.name, "mean")] = file


def _explain(run: LocalRun, encoder: str) -> None:
    work, folder, scores = run.work / "tissues" / encoder, run.out / "tissues" / encoder, run.out / "benchmark"
    tables, maps, extremes = TileTables(run.status), run.cohort.options.maps, []
    if benchmark := record_of(BenchmarkJobs, run.jobs):
        saved = Path(run.cohort.saved.models[0]).parent if run.cohort.saved.models else None
        held_out, carriers = work / "held_out.parquet", folder / "carriers.parquet"
        looks, mean, cohort = work / "looks.parquet", run.means[encoder], run.out / "cohort"
        run_carriers(
            looks, mean, scores, saved, cohort=cohort, scoring=benchmark.scoring, models=held_out, out=carriers
        )
        tables = TileTables(run.status, (saved or scores) / "models.parquet", held_out=held_out)
        run.handed["tissues", "carriers", encoder] = carriers
    for batch in run.cohort.batches if maps.wanted or benchmark else ():
        run.starting(f"Mapping tiles, {batch.name}")
        extremes.append(work / batch.name / "extremes.parquet")
        tables = replace(tables, typed=work / batch.name / "typed.parquet")
        run_maps(maps, encoder, partial(_slides, run, encoder, [batch]), tables, extremes[-1], run.out)
    chosen = folder / "target_tiles.parquet"
    run_choice(folder / "gallery.parquet", extremes if benchmark else [], work / "pictures.json", chosen)
    run.handed["tissues", "tables", encoder] = folder
    run.handed["tissues", "target_tiles", encoder] = chosen


def _slides(run: LocalRun, encoder: str, batches: Iterable[Batch], wanted: Container[str]) -> Iterator[SlideFeatures]:
    """They are read from the user's files each time, so that no copy of them fills the disk."""
    usable = usable_slides(run.status)
    for entry in (entry for batch in batches for entry in batch.imports if entry.encoder == encoder):
        if entry.slide_id in usable and entry.slide_id in wanted:
            tiles = read_features(Path(entry.staged[0]), mpp=entry.mpp)
            yield SlideFeatures(entry.slide_id, tiles.embeddings, tiles.corners, tiles.slide)
