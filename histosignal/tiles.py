"""The steps that read every tile again, as `subworkflows/tissues.nf` and `tiles.nf` run them."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pyutils.encoders.importing import read_features
from pyutils.export.settings import MapOptions
from pyutils.export.tiles import TileTables, run_maps
from pyutils.plan.tissues import TissueJobs
from pyutils.pooling.patients import usable_slides
from pyutils.predict.settings import Part
from pyutils.predict.study import Study
from pyutils.report.handover import Named
from pyutils.run.batches import Batch
from pyutils.tables.features import SlideFeatures
from pyutils.tables.names import MIX
from pyutils.task.records import read_record
from pyutils.tissues.assigning import run_typing
from pyutils.tissues.choosing import run_choice
from pyutils.tissues.cohort import run_shares
from pyutils.tissues.examples import run_examples
from pyutils.tissues.fitting import run_fitting
from pyutils.tissues.inputs import TypeExamples
from pyutils.tissues.targets import run_carriers


@dataclass
class LocalTiles:
    """Of one encoder. Its features are read from the user's files each time, so that no copy of them fills the disk."""

    encoder: str
    batches: Sequence[Batch]
    mean: Path
    status: Path
    tables: Path
    out: Path
    starting: Callable[[str], None]
    typed: dict[str, Path] = field(default_factory=dict)  # by batch

    @property
    def work(self) -> Path:
        return self.tables / "tissues" / self.encoder

    def find_types(self, jobs: TissueJobs, sampled: Sequence[Path]) -> Mapping[Part, Path]:
        """Returns the types' shares, and each named type pooled alone."""
        job, usable = jobs.encoders[self.encoder], usable_slides(self.status)
        types, shown = Path(job.saved or self.work / "types.safetensors"), []
        if job.fitting.names:
            named = read_record(TypeExamples, self.tables / "tissue_types.json")
            slides = (slide for batch in self.batches for slide in self._slides(batch, usable.keys() & named.slides))
            shown.append(self.work / "examples.parquet")
            run_examples(named, self.encoder, slides, shown[0])
        if not job.saved:
            self.starting(f"Fitting the tissue types of {self.encoder}")
            run_fitting(job.fitting, sampled, shown, self.mean, self.status, types)
        if not types.exists():
            return {}
        for batch in self.batches:
            self.starting(f"Giving tiles their types, {batch.name}")
            self.typed[batch.name] = self.work / batch.name / "typed.parquet"
            run_typing(types, self._slides(batch, usable), self.typed[batch.name])
        run_shares(
            types, list(self.typed.values()), self.mean, self.status, pictured=False, work=self.work, out=self.out
        )
        alone = self.out.glob(f"representations/{self.encoder}@*/mean.parquet")
        return {Part(self.encoder, MIX): self.work / "mix.parquet"} | {
            Part(own.parent.name, "mean"): own for own in alone
        }

    def explain(self, options: MapOptions, study: Study | None, saved: Path | None) -> Iterator[Named]:
        """`study` is that of any benchmark, and `saved` the folder of its models under `apply`."""
        folder, benchmark = self.out / "tissues" / self.encoder, self.out / "benchmark"
        models, held_out, extremes = None, None, []
        if study:
            models, held_out = (saved or benchmark) / "models.parquet", self.work / "held_out.parquet"
            carriers = folder / "carriers.parquet"
            run_carriers(self.work / "looks.parquet", self.mean, benchmark, saved, study, models=held_out, out=carriers)
            yield Named("tissues", "carriers", self.encoder, carriers)
        for batch in self.batches if options.wanted or held_out else ():
            self.starting(f"Mapping tiles, {batch.name}")
            extremes.append(self.work / batch.name / "extremes.parquet")
            tables = TileTables(self.status, models, typed=self.typed[batch.name], held_out=held_out)
            slides = self._slides(batch, usable_slides(self.status))
            run_maps(options, self.encoder, slides, tables, extremes=extremes[-1], out=self.out)
        run_choice(folder / "gallery.parquet", held_out, extremes if held_out else [], folder / "target_tiles.parquet")
        yield Named("tissues", "tables", self.encoder, folder)
        yield Named("tissues", "target_tiles", self.encoder, folder / "target_tiles.parquet")

    def _slides(self, batch: Batch, wanted: Container[str]) -> Iterator[SlideFeatures]:
        for entry in batch.imports:
            if entry.encoder == self.encoder and entry.slide_id in wanted:
                found = read_features(Path(entry.staged[0]), mpp=entry.mpp)
                yield SlideFeatures(entry.slide_id, found.embeddings, found.corners, found.slide)
