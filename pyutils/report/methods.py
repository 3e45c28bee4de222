"""The first paragraph of the methods, in the settings of this run, and the facts for the analyses' paragraphs."""

import re
from collections.abc import Iterator

from pyutils.display.references import NEXTFLOW, Methods, reference_to, titled
from pyutils.display.section import Facts
from pyutils.encoders.catalogue import CATALOGUE
from pyutils.encoders.recipe import Encoder
from pyutils.report.cohort import Cohort
from pyutils.report.record import RunRecord
from pyutils.report.rna import Rna
from pyutils.report.slides import Slides
from pyutils.tables.names import MUTATION_CLASSES


def facts_of(run: RunRecord, cohort: Cohort) -> Facts:
    targets = [row for row in cohort.programmes if row.included]
    mutations = [row.target for row in targets if cohort.classes.get(row.target) == MUTATION_CLASSES]
    return Facts(
        parameters=run.parameters,
        shipped_concepts=run.shipped_concepts,
        folds=cohort.folds,
        programmes=[row.target for row in targets if row.found],
        mutations=mutations,
        columns=[row.target for row in targets if not row.found and row.target not in mutations],
    )


def pretraining_notes(run: RunRecord, cohort: Cohort) -> list[str]:
    """For a cohort from TCGA, which encoders have seen its slides or may have."""
    if not cohort.is_from_tcga:
        return []
    seen = {encoder.name: encoder.pretrained_on_tcga for encoder in [*_tile_encoders(run), *run.slide_encoders]}
    seen |= {name: CATALOGUE[name].pretrained_on_tcga if name in CATALOGUE else None for name in run.imported}
    texts = {
        True: "{} was pretrained on TCGA, the source of this cohort, so it has seen these slides, but no labels.",
        None: "Whether {} was pretrained on TCGA, the source of this cohort, is not known to the pipeline.",
    }
    return [texts[answer].format(titled(name)) for name, answer in sorted(seen.items()) if answer is not False]


def describe_inputs(
    run: RunRecord, cohort: Cohort, slides: Slides, rna: Rna | None, methods: Methods, *, simulated: bool
) -> Iterator[str]:
    if simulated:
        yield "All data were simulated."
    nextflow = run.versions.get("nextflow")
    where = f"on Nextflow {nextflow} {methods.cite(NEXTFLOW)}" if nextflow else "in Python"
    yield f"The analysis used histosignal {run.versions['histosignal']} {where}, with seed {run.parameters['seed']}."
    yield describe_patients(cohort)
    if run.encoders:
        yield from describe_tiles(run, slides)
    yield from _describe_encoders(run, cohort, methods)
    yield from pretraining_notes(run, cohort)
    if run.expression_scale:
        yield f"Expression was read as {run.expression_scale}."
    samples = [group for group in cohort.exclusions if (group.kind, group.scope) == ("sample", "expression")]
    if normal := sum(len(group.ids) for group in samples if re.search("not a tumour|normal tissue", group.reason)):
        yield f"{normal:,} expression samples were not from a tumour, and were left out."
    if rna and rna.controlled:
        reads = "counted reads and of " * rna.counted
        yield f"Sequencing depth was measured as the logarithm of {reads}genes detected."


def describe_patients(cohort: Cohort) -> str:
    slides = f", with {cohort.slides:,} slides" * bool(cohort.slides)
    sites = f", from {len(cohort.sites)} sites" * (len(cohort.sites) > 1)
    return f"Of {cohort.patients:,} patients in the input files, {cohort.included:,} were included{slides}{sites}."


def describe_tiles(run: RunRecord, slides: Slides) -> Iterator[str]:
    parameters, masked = run.parameters, slides.counts.masked
    rule = f"that were at least {parameters['min_tissue']:.0%} tissue by a colour mask, and free of pen ink,"
    rule = "with at least 70% dark pixels" if parameters["tissue_mask"] == "paper" else rule
    limit = f", up to a random {parameters['max_tiles']:,} a slide" if parameters["max_tiles"] else ""
    masks = f" On {masked:,} slides, given regions replaced that rule." if masked else ""
    colour = "converted to sRGB by each slide's ICC profile" if parameters["apply_icc"] else "used as stored"
    yield f"Non-overlapping tiles {rule} were kept{limit}.{masks} Colours were {colour}."
    if parameters["stable_mean"]:
        yield "Of those, an evenly spread sample of each slide was encoded, which grew until its mean was stable."


def _describe_encoders(run: RunRecord, cohort: Cohort, methods: Methods) -> Iterator[str]:
    def cited(name: str, paper: str | None) -> str:
        return f"{titled(name)} {methods.cite(reference_to(name, paper))}" if paper else titled(name)

    for encoder in _tile_encoders(run):
        cropped = f"cropped to their middle {encoder.crop_px} pixels and " * bool(encoder.crop_px)
        revision = f" at revision {encoder.revision[:8]}" * (encoder.revision != "unknown")
        yield (
            f"Tiles of {encoder.tile_px} pixels at {encoder.tile_mpp:.3g} µm per pixel were {cropped}encoded with "
            f"{cited(encoder.name, encoder.paper)} ({encoder.source or 'local weights'}{revision}; "
            f"licence: {encoder.licence}), in {encoder.precision}."
        )
    for name in run.imported:
        listed = CATALOGUE.get(name)
        paper, licence = (listed.paper, listed.licence) if listed else (None, "that of their makers")
        yield f"Features from {cited(name, paper)} were made elsewhere and imported (licence: {licence})."
    if cohort.slides:
        yield "Features were averaged over each slide, and then over each patient's slides."
    for encoder in run.slide_encoders:
        yield (
            f"In place of the first mean, {cited(encoder.name, encoder.paper)} encoded each whole slide from "
            f"{titled(str(encoder.over))}'s features of tiles of {encoder.tile_um:g} µm (licence: {encoder.licence})."
        )


def _tile_encoders(run: RunRecord) -> list[Encoder]:
    return [encoder for encoder in run.encoders if not encoder.variant_of]
