"""Build and test one encoder's atlas, or place a cohort in a saved one."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from pyutils.atlas.analysis import analyse, project
from pyutils.atlas.model import load_atlas, save_atlas
from pyutils.atlas.prototypes import prototype_pictures
from pyutils.atlas.settings import Settings
from pyutils.atlas.study import read_atlas_study
from pyutils.atlas.tables import AtlasStamp, AtlasTables
from pyutils.pooling.patients import check_same_recipe, read_representation
from pyutils.store.recognition import recognised
from pyutils.store.upgrades import gene_summary
from pyutils.task.records import write_record


def run_atlas(
    settings: Settings,
    representation: Path,
    *,
    tables: Path,
    cohort: Path,
    saved: Path | None,
    out: Path,
    starting: Callable[[str], None] | None = None,
) -> None:
    """`saved` is the folder of a finished run's atlas. `starting` is told the name of each part as it begins."""
    embeddings, pooled = read_representation(representation)
    study = read_atlas_study(embeddings, tables=tables, cohort=cohort)
    stamp = AtlasStamp(features=pooled["features"], recipe=pooled["recipe"], simulated=pooled["simulated"])
    if saved:
        atlas, before = load_atlas(saved / "atlas.parquet")
        check_same_recipe(pooled["features"], before["recipe"], pooled["recipe"])
        atlas = replace(atlas, patients=recognised(atlas.patients, [representation]))
        discovered = gene_summary(AtlasTables.kinds()["gene_summary"].frame(saved / "gene_summary.parquet"))
        results = project(atlas, discovered, study, Settings(**before["settings"], threads=settings.threads))
        stamp |= {"settings": before["settings"], "projected": True}
    else:
        settings = replace(settings, site_adjusted=settings.site_adjusted and study.sites.nunique() > 1)
        stamp["settings"] = {key: value for key, value in asdict(settings).items() if key != "threads"}
        built, results = analyse(study, settings, starting=starting)
        if built:
            save_atlas(built, out / "atlas.parquet", stamp)
    results.write(out, {**stamp, "given_depth": not study.depth.empty})


def run_atlas_task(
    settings: Settings,
    representation: Path,
    tables: Path,
    cohort: Path,
    saved: Path | None,
    threads: int,
    central: Path,
    out: Path,
) -> None:
    """The pictures to cut of the central patients are written to `central`."""
    run_atlas(replace(settings, threads=threads), representation, tables=tables, cohort=cohort, saved=saved, out=out)
    write_record(central, prototype_pictures(out))
