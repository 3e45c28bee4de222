"""`models/`: what --apply needs of this run. It is data stamp patients, but holds nothing that is made from an id."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pyutils.display.section import Handed
from pyutils.encoders.catalogue import parse_encoders
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.slide_catalogue import parse_slide_encoders
from pyutils.pooling.distribution import fit_distribution, training_sites, write_distribution
from pyutils.pooling.patients import read_representation
from pyutils.report.record import RunRecord
from pyutils.report.sections import SECTIONS
from pyutils.report.table_one import TABLE_ONE, in_groups
from pyutils.store.recognition import numbered
from pyutils.task.files import write_json

# The parameters that --apply reads, besides which of the others were given.
FOR_APPLYING = """tile_mpp tissue_mask min_tissue max_tiles apply_icc analyses simulate_patients
    gecko_methods gecko_lead gecko_keep_ablation"""
WHETHER_GIVEN = ("input", "expression", "targets", "mutations", "concepts", "genes", "apply")


def write_models(run: RunRecord, handed: Handed, out: Path) -> None:
    means, cohort = handed.files["means"], handed.cohort
    names, sites = numbered(means.values()), sorted(training_sites([cohort / "patients.parquet"]))

    def renamed(patients: Iterable[str]) -> list[str]:
        # One who only gave an example image has no slide to be recognised by.
        return sorted(names[patient] for patient in patients if patient in names)

    for encoder, path in means.items():
        values, stamp = read_representation(path)
        prints = {names[patient]: text for patient, text in stamp.get("fingerprints", {}).items()}
        described = {"features": encoder, "recipe": stamp["recipe"], "sites": sites, "fingerprints": prints}
        folder = out / "representations" / encoder
        write_distribution(folder / "distribution.parquet", fit_distribution(values.to_numpy()), described)
    described_cohort = TABLE_ONE.rows(handed.out / "cohort" / "table_one.parquet")
    TABLE_ONE.write(out / "cohort" / "table_one.parquet", in_groups(described_cohort), {"simulated": handed.simulated})
    for section in SECTIONS:
        section.save(replace(handed, analysis=section.name), renamed, out)
    _records(run, out / "pipeline_info")


def _records(run: RunRecord, out: Path) -> None:
    parameters = {name: run.parameters[name] for name in FOR_APPLYING.split()}
    parameters |= {name: bool(run.parameters[name]) for name in WHETHER_GIVEN}
    tiles, slides = (str(run.parameters[name] or "") for name in ("encoders", "slide_encoders"))
    parameters["encoders"] = _without_folders(tiles, parse_encoders(tiles))
    parameters["slide_encoders"] = (
        _without_folders(slides, parse_slide_encoders(slides, allow_remote_code=True)) or None
    )
    write_json(out / "parameters.json", parameters)
    weights = {
        kind: [{"name": encoder.name, "weights_sha256": encoder.weights_sha256} for encoder in encoders]
        for kind, encoders in {"encoders": run.encoders, "slide_encoders": run.slide_encoders}.items()
    }
    write_json(out / "inputs.json", {**weights, "imported": run.imported})


def _without_folders(text: str, encoders: Iterable[Encoder]) -> str:
    """Weights that were in a folder of this machine are looked for in `./<encoder>`."""
    for encoder in sorted(encoders, key=lambda encoder: -len(encoder.local or "")):
        text = text.replace(encoder.local, f"./{encoder.name}") if encoder.local else text
    return text
