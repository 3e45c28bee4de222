"""GECKO's concepts, labels and encoders: read and checked before any slide is opened."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pyutils.cohort.checked import Inputs
from pyutils.cohort.samples import Exclusion
from pyutils.cohort.slide_choice import LISTING
from pyutils.cohort.traits import find_column
from pyutils.gecko.settings import Choices
from pyutils.gecko.tables import CHECKPOINT
from pyutils.readers.annotations import read_annotations
from pyutils.readers.barcodes import patient_of, site_of
from pyutils.readers.concepts import ConceptRow, Region, annotated_concepts, class_key, read_concepts
from pyutils.readers.fold_file import SlideSplits
from pyutils.tables.arrays import read_arrays
from pyutils.task.errors import InputError, abridged, examples
from pyutils.task.files import write_json


@dataclass
class GeckoInputs:
    concept_encoder: str = ""
    deep_encoder: str = ""
    concepts: list[ConceptRow] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)  # by patient, each one of `classes`
    splits: SlideSplits | None = None
    seen: list[str] = field(default_factory=list)  # the patients whom a saved model knows
    exclusions: list[Exclusion] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)  # the plan hands them on, and they are not stored

    @property
    def needs_model(self) -> bool:
        """Whether the concept encoder itself must run, on texts or on images."""
        return any(row.concept and not (row.slide_id or row.tissue_type) for row in self.concepts)


def read_gecko_inputs(
    files: Mapping[str, Path],
    inputs: Inputs,
    options: Choices,
    *,
    encoders: Mapping[str, bool],
    annotations: Sequence[Path] = (),
) -> GeckoInputs:
    """Problems are added to `inputs`.

    `encoders` says, for each name that has features in this run, whether its model may read text.
    """
    found = GeckoInputs(splits=inputs.splits)
    with inputs.checking():
        if "checkpoint" in files:
            about = read_arrays(files["checkpoint"], CHECKPOINT)[1]
            found = GeckoInputs(classes=about["concepts"]["classes"], seen=about["patients"])
            found.concept_encoder, found.deep_encoder = about["encoders"]
            synonyms = dict(zip(found.classes, about["concepts"]["synonyms"], strict=True))
            if absent := {name.partition("@")[0] for name in about["encoders"]} - set(encoders):
                raise InputError(f"--apply: its GECKO model needs features from {examples(sorted(absent))}. Add them.")
        else:
            if files["concepts"].name == LISTING:
                found.regions = read_annotations(
                    annotations, inputs.rows, parameter="--concepts", warnings=inputs.warnings
                )
            rows = (
                annotated_concepts(found.regions)
                if found.regions
                else read_concepts(files["concepts"], encoding=inputs.encoding)
            )
            found.concepts = _with_owners(rows, inputs)
            synonyms = class_synonyms(found.concepts)
            found.classes = list(synonyms)
            _choose_encoders(found, options, encoders, "--concepts" if found.regions else files["concepts"].name)
        if unscaled := [row.image for row in found.concepts if row.image and not row.mpp]:
            inputs.warnings.append(
                f"These example images have no mpp, so each is taken for one tile at any scale: {examples(unscaled)}."
            )
        if options.label and inputs.records:
            _read_labels(found, inputs, options.label, synonyms)
        if options.gecko_folds == "site" and len(set(inputs.sites.values()) - {None}) < 2:
            raise InputError("--gecko_folds site: the patients have fewer than two sites. Add a 'site' column.")
    return found


def class_synonyms(rows: Sequence[ConceptRow]) -> dict[str, list[str]]:
    """The classes in the order of the file, each with its other names."""
    names: dict[str, list[str]] = {}
    for row in rows:
        names.setdefault(class_key(row.label), [row.label]).extend(
            filter(None, map(str.strip, row.synonyms.split(";")))
        )
    return {own[0]: list(dict.fromkeys(own[1:])) for own in names.values()}


def _with_owners(rows: list[ConceptRow], inputs: Inputs) -> list[ConceptRow]:
    """Give each example its patient and site. An image that is named by a TCGA barcode is that patient's."""
    slides, owned = inputs.slides, []
    unknown = [row for row in rows if row.slide_id and row.slide_id not in slides]
    if unknown and slides:
        problems = [
            f"{row.place}: slide_id '{row.slide_id}' is not in the samplesheet. Add it there." for row in unknown
        ]
        raise InputError(*abridged(problems, "--concepts"))
    for row in rows:
        stem = Path(row.image).stem
        patient = (
            slides.get(row.slide_id)
            or slides.get(stem)
            or patient_of(row.patient_id or (stem if site_of(stem) else ""))
        )
        site = row.site or inputs.sites.get(patient) or site_of(patient) or ""
        owned.append(replace(row, patient_id=patient, site=site) if row.is_example else row)
    return owned


def _choose_encoders(found: GeckoInputs, options: Choices, encoders: Mapping[str, bool], file: str) -> None:
    have = f"This run has {examples(sorted(encoders), 8)}."
    for option, name in (("concept_encoder", options.concept_encoder), ("gecko_encoder", options.gecko_encoder)):
        if name and name not in encoders:
            raise InputError(f"--{option}: there are no features from '{name}'. {have} Name one of those.")
    meant = {row.encoder for row in found.concepts if row.encoder}
    text = any(row.concept and not row.is_example for row in found.concepts)
    candidates = [options.concept_encoder] if options.concept_encoder else sorted(encoders)
    if len(meant) > 1 or (meant and meant.isdisjoint(candidates)):
        raise InputError(
            f"{file}: its concepts are for the encoder {examples(sorted(meant))}, and would be compared with features "
            f"from {examples(candidates)}. Use that one encoder, or write the concepts for this one."
        )
    candidates = list(meant) or candidates
    if text and not any(encoders[name] for name in candidates):
        raise InputError(
            f"{file}: its concepts are texts, which {examples(candidates)} cannot read. Add conch, plip, quiltnet or "
            "siglip to --encoders, or give each concept example tiles."
        )
    candidates = [name for name in candidates if encoders[name] or not text]
    if len(candidates) > 1:
        raise InputError(f"{file}: several encoders could meet its concepts. {have} Name one with --concept_encoder.")
    found.concept_encoder, found.deep_encoder = candidates[0], options.gecko_encoder or candidates[0]


def _read_labels(found: GeckoInputs, inputs: Inputs, label: str, synonyms: Mapping[str, Sequence[str]]) -> None:
    assert inputs.records
    column = find_column(inputs.records, label, parameter="--label")
    cells = inputs.records.cells[column].dropna()
    cells = cells[cells.index.isin(list(inputs.sites))]
    # A class's own name wins over another's synonym. Spreadsheets turn the class 1 into 1.0.
    classes = {class_key(name): own for own, names in synonyms.items() for name in names}
    classes |= {class_key(own): own for own in synonyms}
    labels = cells.map(lambda cell: classes.get(class_key(cell.removesuffix(".0"))))
    if labels.nunique() < 2:
        raise InputError(
            f"--label: '{column}' in {inputs.records.name} holds {examples(sorted(set(cells)), 5)}, and the concepts' "
            f"classes are {examples(found.classes, 5)}. At least two must match: rename them, or add synonyms."
        )
    found.labels = labels.dropna().to_dict()
    stray = cells[labels.isna()]
    found.exclusions = [Exclusion("patient", p, "evaluation", f"'{cell}' is no class") for p, cell in stray.items()]
    if len(stray):
        inputs.warnings.append(
            f"--label: {len(stray)} patients are {examples(sorted(set(stray)))}, which no concept is for. "
            "GECKO trains on them, and is not evaluated on them."
        )


def store_gecko_inputs(found: GeckoInputs, path: Path) -> None:
    write_json(path, asdict(replace(found, regions=[])))


def stored_gecko_inputs(path: Path) -> GeckoInputs:
    found = GeckoInputs(**json.loads(path.read_bytes()))
    rows: dict[str, Any] = vars(found)
    return replace(
        found,
        concepts=[ConceptRow(**row) for row in rows["concepts"]],
        exclusions=[Exclusion(**row) for row in rows["exclusions"]],
    )
