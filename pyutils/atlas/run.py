"""Build and test one encoder's atlas, or place a cohort in a saved one."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from pyutils.atlas.analysis import analyse, project
from pyutils.atlas.model import load_atlas, save_atlas
from pyutils.atlas.settings import Settings
from pyutils.atlas.study import read_atlas_study
from pyutils.atlas.tables import ATLAS_TABLES
from pyutils.pooling.patients import check_same_recipe, read_representation
from pyutils.store.recognition import recognised
from pyutils.store.upgrades import gene_summary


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
    embeddings, about = read_representation(representation)
    study = read_atlas_study(embeddings, tables=tables, cohort=cohort)
    provenance = {key: about[key] for key in ("features", "recipe", "simulated")}
    if saved:
        atlas, before = load_atlas(saved / "atlas.parquet")
        check_same_recipe(about["features"], before["recipe"], about["recipe"])
        atlas = replace(atlas, patients=recognised(atlas.patients, [representation]))
        discovered = gene_summary(ATLAS_TABLES.read(saved, "gene_summary"))
        found = project(atlas, discovered, study, Settings(**before["settings"], threads=settings.threads))
        provenance |= {"settings": before["settings"], "projected": True}
    else:
        settings = replace(settings, site_adjusted=settings.site_adjusted and study.sites.nunique() > 1)
        provenance["settings"] = {key: value for key, value in asdict(settings).items() if key != "threads"}
        built, found = analyse(study, settings, starting=starting)
        if built:
            save_atlas(built, out / "atlas.parquet", provenance)
    ATLAS_TABLES.write(found, out, provenance | {"given_depth": not study.depth.empty})
