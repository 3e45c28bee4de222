"""GECKO's concepts, labels and encoders: read and checked before any slide is opened."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from pyutils.cohort.checked import Inputs
from pyutils.cohort.slide_choice import LISTING
from pyutils.cohort.traits import find_column
from pyutils.gecko.checkpoint import load_checkpoint
from pyutils.gecko.concepts import class_synonyms
from pyutils.gecko.settings import Choices
from pyutils.readers.annotations import read_annotations
from pyutils.readers.barcodes import patient_of, site_of
from pyutils.readers.concepts import ConceptRow, Region, annotated_concepts, class_key, read_concepts
from pyutils.readers.fold_file import SlideSplits
from pyutils.tables.results import Exclusion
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

    @property
    def example_patients(self) -> list[str]:
        return sorted({row.patient_id for row in self.concepts if row.is_example} - {""})

    @property
    def labels_used(self) -> int:
        """Each patient who gave examples is one label, and so is each image of no known patient."""
        return len({row.patient_id or row.image for row in self.concepts if row.is_example} - {""})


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
    gecko = GeckoInputs(splits=inputs.splits)
    with inputs.checking():
        if "checkpoint" in files:
            saved = load_checkpoint(files["checkpoint"])
            gecko = GeckoInputs(classes=saved.prior.concepts.classes, seen=saved.patients)
            gecko.concept_encoder, gecko.deep_encoder = saved.encoders
            synonyms = dict(zip(gecko.classes, saved.prior.concepts.synonyms, strict=True))
            if absent := {name.partition("@")[0] for name in saved.encoders} - set(encoders):
                raise InputError(f"--apply: its GECKO model needs features from {examples(sorted(absent))}. Add them.")
        else:
            if files["concepts"].name == LISTING:
                gecko.regions = read_annotations(
                    annotations, inputs.rows, parameter="--concepts", warnings=inputs.warnings
                )
            rows = (
                annotated_concepts(gecko.regions)
                if gecko.regions
                else read_concepts(files["concepts"], encoding=inputs.encoding)
            )
            gecko.concepts = _with_owners(rows, inputs)
            synonyms = class_synonyms(gecko.concepts)
            gecko.classes = list(synonyms)
            _choose_encoders(gecko, options, encoders, "--concepts" if gecko.regions else files["concepts"].name)
        if unscaled := [row.image for row in gecko.concepts if row.image and not row.mpp]:
            inputs.warnings.append(
                f"These example images have no mpp, so each is taken for one tile at any scale: {examples(unscaled)}."
            )
        if options.label and inputs.records:
            _read_labels(gecko, inputs, options.label, synonyms)
        if options.gecko_folds == "site" and len(set(inputs.sites.values()) - {None}) < 2:
            raise InputError("--gecko_folds site: the patients have fewer than two sites. Add a 'site' column.")
    return gecko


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


def _choose_encoders(gecko: GeckoInputs, options: Choices, encoders: Mapping[str, bool], file: str) -> None:
    have = f"This run has {examples(sorted(encoders), 8)}."
    for option, name in (("concept_encoder", options.concept_encoder), ("gecko_encoder", options.gecko_encoder)):
        if name and name not in encoders:
            raise InputError(f"--{option}: there are no features from '{name}'. {have} Name one of those.")
    meant = {row.encoder for row in gecko.concepts if row.encoder}
    text = any(row.concept and not row.is_example for row in gecko.concepts)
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
    gecko.concept_encoder, gecko.deep_encoder = candidates[0], options.gecko_encoder or candidates[0]


def _read_labels(gecko: GeckoInputs, inputs: Inputs, name: str, synonyms: Mapping[str, Sequence[str]]) -> None:
    assert inputs.records
    column = find_column(inputs.records, name, parameter="--label")
    cells = inputs.records.cells[column].dropna()
    cells = cells[cells.index.isin(list(inputs.sites))]
    # A class's own name wins over another's synonym. Spreadsheets turn the class 1 into 1.0.
    classes = {class_key(other): label for label, others in synonyms.items() for other in others}
    classes |= {class_key(label): label for label in synonyms}
    labels = cells.map(lambda cell: classes.get(class_key(cell.removesuffix(".0"))))
    if labels.nunique() < 2:
        raise InputError(
            f"--label: '{column}' in {inputs.records.name} holds {examples(sorted(set(cells)), 5)}, and the concepts' "
            f"classes are {examples(gecko.classes, 5)}. At least two must match: rename them, or add synonyms."
        )
    gecko.labels = labels.dropna().to_dict()
    stray = cells[labels.isna()]
    gecko.exclusions = [Exclusion("patient", p, "evaluation", f"'{cell}' is no class") for p, cell in stray.items()]
    if len(stray):
        inputs.warnings.append(
            f"--label: {len(stray)} patients are {examples(sorted(set(stray)))}, which no concept is for. "
            "GECKO trains on them, and is not evaluated on them."
        )


def store_gecko_inputs(gecko: GeckoInputs, path: Path) -> None:
    write_json(path, asdict(replace(gecko, regions=[])))
