"""A methods section in the settings of this run, with its references."""

import re
from collections.abc import Iterator
from dataclasses import asdict

from pyutils.display.references import AUTHORS, NEXTFLOW, Methods, titled
from pyutils.display.section import Facts
from pyutils.encoders.catalogue import CATALOGUE
from pyutils.readers.barcodes import site_of
from pyutils.report.sections import SECTIONS
from pyutils.tables.names import MUTATION_CLASSES
from pyutils.tables.parquet import Row


def write_methods(page: Row) -> Methods:
    """`page` is what the template is given."""
    methods, run = Methods(), page["run"]
    targets = [row for row in page["programmes"] if row["included"]]
    mutations = [row["target"] for row in targets if page["classes"].get(row["target"]) == MUTATION_CLASSES]
    facts = Facts(
        parameters=run["parameters"],
        shipped_concepts=run["shipped_concepts"],
        folds=len({patient["fold"] for patient in page["included"]}),
        programmes=[row["target"] for row in targets if row["found"]],
        mutations=mutations,
        columns=[row["target"] for row in targets if not row["found"] and row["target"] not in mutations],
    )
    parts = [section.describe(page[section.name], facts, methods) for section in SECTIONS]
    methods.paragraphs += filter(None, map(" ".join, [_features(page, run["parameters"], methods), *parts]))
    return methods


def pretraining_notes(run: Row, included: list[Row]) -> list[str]:
    """For a cohort from TCGA, which encoders have seen its slides or may have."""
    if not any(site_of(patient["patient_id"]) for patient in included):
        return []
    seen = {record["name"]: record["pretrained_on_tcga"] for record in [*_encoders(run), *run["slide_encoders"]]}
    seen |= {name: _known(name).get("pretrained_on_tcga") for name in run["imported"]}
    texts = {
        True: "{} was pretrained on TCGA, the source of this cohort, so it has seen these slides, but no labels.",
        None: "Whether {} was pretrained on TCGA, the source of this cohort, is not known to the pipeline.",
    }
    return [texts[answer].format(titled(name)) for name, answer in sorted(seen.items()) if answer is not False]


def _encoders(run: Row) -> list[Row]:
    return [record for record in run["encoders"] if not record.get("variant_of")]


def _known(name: str) -> Row:
    return asdict(CATALOGUE[name]) if name in CATALOGUE else {}


def _cited(name: str, paper: str | None, methods: Methods) -> str:
    if not paper:
        return titled(name)
    return f"{titled(name)} {methods.cite('. '.join(filter(None, [AUTHORS.get(paper), titled(name), paper])))}"


def _features(page: Row, given: Row, methods: Methods) -> Iterator[str]:
    run, included = page["run"], page["included"]
    if page["simulated"]:
        yield "All data were simulated."
    nextflow = run["versions"].get("nextflow")
    where = f"on Nextflow {nextflow} {methods.cite(NEXTFLOW)}" if nextflow else "in Python"
    yield f"The analysis used histosignal {run['versions']['histosignal']} {where}, with seed {given['seed']}."
    slides, sites = sum(patient["n_slides"] for patient in included), len(page["sites"])
    yield (
        f"Of {len(page['patients']):,} patients in the input files, {len(included):,} were included"
        f"{f', with {slides:,} slides' * bool(slides)}{f', from {sites} sites' * (sites > 1)}."
    )
    if run["encoders"]:
        rule = f"that were at least {given['min_tissue']:.0%} tissue by a colour mask, and free of pen ink,"
        rule = "with at least 70% dark pixels" if given["tissue_mask"] == "paper" else rule
        limit = f", up to a random {given['max_tiles']:,} a slide" if given["max_tiles"] else ""
        masks = f" On {page['masked']:,} slides, given regions replaced that rule." if page["masked"] else ""
        colour = "converted to sRGB by each slide's ICC profile" if given["apply_icc"] else "used as stored"
        yield f"Non-overlapping tiles {rule} were kept{limit}.{masks} Colours were {colour}."
        if given["stable_mean"]:
            yield "Of those, an evenly spread sample of each slide was encoded, which grew until its mean was stable."
    for record in _encoders(run):
        revision = f" at revision {record['revision'][:8]}" * (record["revision"] != "unknown")
        yield (
            f"Tiles of {record['tile_px']} pixels at {record['tile_mpp']:.3g} µm per pixel were "
            f"{f'cropped to their middle {crop} pixels and ' if (crop := record.get('crop_px')) else ''}encoded with "
            f"{_cited(record['name'], record['paper'], methods)} "
            f"({record['source'] or 'local weights'}{revision}; licence: {record['licence']}), "
            f"in {record['precision']}."
        )
    for name in run["imported"]:
        known = _known(name)
        cited = _cited(name, known.get("paper"), methods)
        licence = known.get("licence", "that of their makers")
        yield f"Features from {cited} were made elsewhere and imported (licence: {licence})."
    if slides:
        yield "Features were averaged over each slide, and then over each patient's slides."
    for record in run.get("slide_encoders", ()):
        yield (
            f"In place of the first mean, {_cited(record['name'], record['paper'], methods)} encoded each whole slide "
            f"from {titled(record['over'])}'s features of tiles of {record['tile_px'] * record['tile_mpp']:g} µm "
            f"(licence: {record['licence']})."
        )
    yield from page["pretraining"]
    if run["expression_scale"]:
        yield f"Expression was read as {run['expression_scale']}."
    others = [group for group in page["exclusions"] if (group["kind"], group["scope"]) == ("sample", "expression")]
    if normal := sum(len(own["ids"]) for own in others if re.search("not a tumour|normal tissue", own["reason"])):
        yield f"{normal:,} expression samples were not from a tumour, and were left out."
    if page.get("rna") and page["rna"]["controlled"]:
        reads = "counted reads and of " * page["rna"]["counted"]
        yield f"Sequencing depth was measured as the logarithm of {reads}genes detected."
