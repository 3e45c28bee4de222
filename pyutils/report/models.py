"""`models/`: what --apply needs of this run. It is data about patients, but holds nothing that is made from an id."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pyutils.display.section import Handed
from pyutils.encoders.catalogue import parse_encoders
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.slide_catalogue import parse_slide_encoders
from pyutils.pooling.distribution import fit_distribution, training_sites, write_distribution
from pyutils.pooling.patients import read_representation
from pyutils.report.sections import SECTIONS
from pyutils.store.recognition import numbered
from pyutils.tables.parquet import Row
from pyutils.task.files import write_json

# The parameters that --apply reads, besides which of the others were given.
FOR_APPLYING = ("tile_mpp", "tissue_mask", "min_tissue", "max_tiles", "apply_icc", "analyses", "simulate_patients")
FOR_APPLYING_GECKO = ("gecko_methods", "gecko_lead", "gecko_keep_ablation")
WHETHER_GIVEN = ("input", "expression", "targets", "mutations", "concepts", "genes", "apply")


def write_models(run: Row, handed: Handed, out: Path) -> None:
    means, cohort = handed.files["means"], handed.cohort
    names, sites = numbered(means.values()), sorted(training_sites([cohort / "patients.parquet"]))

    def renamed(patients: Iterable[str]) -> list[str]:
        # One who only gave an example image has no slide to be recognised by.
        return sorted(names[patient] for patient in patients if patient in names)

    for encoder, path in means.items():
        values, about = read_representation(path)
        prints = {names[patient]: text for patient, text in about.get("fingerprints", {}).items()}
        described = {"features": encoder, "recipe": about["recipe"], "sites": sites, "fingerprints": prints}
        folder = out / "representations" / encoder
        write_distribution(folder / "distribution.parquet", fit_distribution(values.to_numpy()), described)
    for section in SECTIONS:
        section.save(replace(handed, analysis=section.name), renamed, out)
    _records(run, out / "pipeline_info")


def _records(run: Row, out: Path) -> None:
    given = run["parameters"]
    parameters = {name: given[name] for name in (*FOR_APPLYING, *FOR_APPLYING_GECKO)}
    parameters |= {name: bool(given[name]) for name in WHETHER_GIVEN}
    whole = parse_slide_encoders(given["slide_encoders"] or "", allow_remote_code=True)
    parameters["encoders"] = _without_folders(given["encoders"], parse_encoders(given["encoders"]))
    parameters["slide_encoders"] = _without_folders(given["slide_encoders"], whole)
    write_json(out / "parameters.json", parameters)
    weights = {
        kind: [{key: record[key] for key in ("name", "weights_sha256")} for record in run[kind]]
        for kind in ("encoders", "slide_encoders")
    }
    write_json(out / "inputs.json", weights | {"imported": run["imported"]})


def _without_folders(text: str | None, encoders: Iterable[Encoder]) -> str | None:
    """Weights that were in a folder of this machine are looked for in `./<encoder>`."""
    for encoder in sorted((own for own in encoders if own.local), key=lambda own: -len(str(own.local))):
        text = text and text.replace(str(encoder.local), f"./{encoder.name}")
    return text
