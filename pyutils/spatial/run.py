"""The steps of the comparison with spatial RNA."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from pyutils.benchmark.genes import add_fdr
from pyutils.pooling.patients import read_representation
from pyutils.predict.saved import read_saved
from pyutils.predict.settings import Scoring
from pyutils.predict.study import read_study
from pyutils.readers.gene_names import read_gene_map
from pyutils.spatial.comparison import compare_slide
from pyutils.spatial.models import refitted_models, saved_models
from pyutils.spatial.settings import Settings
from pyutils.spatial.tables import CELL, MAPS, SPATIAL
from pyutils.tables.results import STATUS, write_with_tsv
from pyutils.task.errors import InputError, SlideError


def run_comparison(
    settings: Settings,
    spots: Mapping[str, Path],
    slides: Mapping[str, Path],
    *,
    features: Path,
    representation: Path,
    saved: Path | None,
    gene_map: Path | None,
    status: Path,
    cohort: Path,
    out: Path,
) -> list[str]:
    """Compare a batch's tile predictions with its `spots`, by slide. Returns why any whole slide is left out."""
    (means, about), study = (
        read_representation(representation),
        read_study(cohort, Scoring(components=settings.components)),
    )
    finished = read_saved(saved, [representation]) if saved else []
    refitted = cache(partial(refitted_models, study, means))
    usable = {row["slide_id"]: row for row in STATUS.read(status).to_pylist() if row["status"] == "ok"}
    rows, warnings = [], list[str]()
    symbols = read_gene_map(gene_map, encoding=settings.encoding) if gene_map else None
    for name, measured in spots.items():
        cell, file = {"slide_id": name, "features": about["features"]}, features / f"{name}.parquet"
        if name not in usable or not file.exists():
            continue
        patient, site = usable[name]["patient_id"], usable[name]["site"] if settings.hold_out == "site" else None
        if saved:
            models = saved_models(finished, about["features"], patient)
        else:
            models = refitted(fold=study.folds.get(patient), site=site)
        try:
            found = compare_slide(
                file,
                measured,
                models,
                slide=slides.get(name),
                gene_share=settings.gene_share,
                gene_map=symbols,
                encoding=settings.encoding,
                warnings=warnings,
            )
            rows += [cell | row for row in found]
        except (InputError, SlideError) as error:
            rows.append(cell | {"reason": str(error)})
            warnings.append(f"The spots of slide {name} are left out: {error}")
    SPATIAL.write(out / "spatial.parquet", rows)
    MAPS.write(out / "spatial_maps.parquet", [row for row in rows if "x" in row])
    return warnings


def run_conclusions(parts: Sequence[Path], out: Path) -> None:
    """Join every batch's comparisons, and correct for their number."""
    rows = [row for part in parts for row in SPATIAL.read(part / "spatial.parquet").to_pylist()]
    rows.sort(key=lambda row: [row[key] or "" for key in CELL])
    add_fdr(rows)
    write_with_tsv(SPATIAL, out / "spatial.parquet", rows)
    MAPS.write_parts(
        out / "spatial_maps.parquet", (MAPS.read(own / "spatial_maps.parquet").to_pydict() for own in parts)
    )
