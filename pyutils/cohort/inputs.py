"""Everything that can be known from the user's tables before a slide is opened."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import TypeAdapter

from pyutils.cohort.checked import Inputs
from pyutils.cohort.controls import covariate_owners, covariate_rows
from pyutils.cohort.degenerate import exclusion_warnings, usable_covariates
from pyutils.cohort.named_features import read_named_features
from pyutils.cohort.options import SlideOptions, TargetOptions
from pyutils.cohort.patient_tables import check_ids, patient_records
from pyutils.cohort.predicted import match_predictions, named_targets
from pyutils.cohort.predictions import read_predictions, with_labels
from pyutils.cohort.rna_quality import empty_samples, quality_warnings, sample_quality
from pyutils.cohort.samples import SCALE_NOTES, patient_expression, tumour_samples, without_repeats
from pyutils.cohort.slide_choice import LISTING, SlideInput, left_out, read_slides
from pyutils.cohort.subgroup import keep_subgroup
from pyutils.cohort.target_inputs import add_columns, add_genes, add_known, add_mutations, check_targets
from pyutils.cohort.targets import MIN_PATIENTS
from pyutils.readers.barcodes import patient_of, site_of
from pyutils.readers.covariates import read_covariates
from pyutils.readers.expression import read_expression
from pyutils.readers.fold_file import read_folds
from pyutils.readers.gene_names import GeneNames, read_gene_map
from pyutils.readers.limits import check_size
from pyutils.readers.quantified import read_quantified
from pyutils.readers.records import Records
from pyutils.readers.star_counts import read_star_counts
from pyutils.readers.tcga_sites import real_site
from pyutils.readers.text import UTF8
from pyutils.tables.names import NAMED_INPUT
from pyutils.tables.results import SAVED_TARGETS, Exclusion, SavedTarget
from pyutils.task.errors import InputError, examples
from pyutils.task.files import sha256


def read_inputs(
    files: Mapping[str, Path],
    *,
    expression_scale: str = "auto",
    targets: Sequence[str] = (),
    splits: bool = False,
    shared: bool = False,
    slides: SlideOptions | None = None,
    samples: Sequence[Path] = (),
    mafs: Sequence[Path] = (),
    panels: Sequence[Path] = (),
    folds: Sequence[Path] = (),
    wanted: TargetOptions | None = None,
    repeated_samples: str = "auto",
    subgroup: Sequence[str] = (),
    encoding: str = UTF8,
) -> Inputs:
    """Read and match the tables, which `files` holds by the names of their parameters.

    With `programmes` or `targets`, also check that the benchmark can run. Saved `models` bring their own targets.
    `splits` and `shared` are as in `read_folds`. `samples` are the files of an expression that comes sample by sample,
    and `mafs` those of such mutations. `panels` are those of gene panels, and `folds` those of predictions.
    """
    wanted, slides = wanted or TargetOptions(), slides or SlideOptions()
    inputs = Inputs(gene_share=wanted.min_gene_share, mafs=mafs, panels=panels, encoding=encoding)
    for name, path in files.items():
        with inputs.checking():
            check_size(path)
            inputs.digests[name] = {"file": path.name, "sha256": sha256(path)}
    if inputs.problems:
        return inputs
    for name, paths, what in (
        ("expression", samples, "files of samples"),
        ("mutations", mafs, "MAF files"),
        ("panels", panels, "files of panels"),
        ("predictions", folds, "files"),
    ):
        if paths:
            inputs.digests[name] = {"file": f"{len(paths)} {what}", "sha256": sha256(*paths)}
    by_encoder = {name.removeprefix(NAMED_INPUT): path for name, path in files.items() if name.startswith(NAMED_INPUT)}
    has_input = "input" in files or bool(by_encoder)
    with inputs.checking():
        if by_encoder:
            _add_slides(inputs, read_named_features(by_encoder, slides, encoding=encoding), slides)
        elif has_input:
            _add_slides(inputs, [read_slides(files["input"], slides, encoding=encoding)], slides)
    audited, truths = None, list[str]()
    if wanted.predicted_by and "predictions" not in files:
        inputs.problems.append("--predicted_by: it names columns of --predictions. Give that file.")
    if "predictions" in files:
        with inputs.checking():
            audited = read_predictions(inputs, _by_origin(files["predictions"], folds), slides)
            inputs.sites |= {p: site for p, site in slides.sites.items() if p in inputs.sites}
            # Beside expression or mutations, those names may be of programmes or genes.
            named = named_targets(wanted.predicted_by) * files.keys().isdisjoint(("expression", "mutations"))
            targets = targets or named or audited.targets
    if "gene_map" in files:
        with inputs.checking():
            inputs.naming = GeneNames(read_gene_map(files["gene_map"], encoding=encoding))
    inputs.naming.warnings = inputs.warnings
    if "covariates" in files and (inputs.sites or not has_input):
        with inputs.checking():
            _read_covariates(inputs, files["covariates"], files.get("covariate_families"))
    inputs.sites = {patient: real_site(patient, site) for patient, site in inputs.sites.items()}
    saved = []
    if "models" in files:
        with inputs.checking():
            saved = TypeAdapter(list[SavedTarget]).validate_python(SAVED_TARGETS.read(files["models"]).to_pylist())
    if "expression" in files and inputs.sites:
        with inputs.checking():
            _read_expression(inputs, files["expression"], samples, expression_scale, repeated_samples)
            inputs.gene_sets = inputs.naming.in_sets({model.target: model.genes for model in saved if model.genes})
    if "clinical" in files or audited:
        with inputs.checking():
            records = _read_clinical(inputs, files["clinical"]).renamed(wanted.rename) if "clinical" in files else None
            if audited:
                asked = [*targets, *subgroup, *wanted.known, *wanted.survival_covariates]
                records, truths = with_labels(audited, records, asked)
            assert records
            inputs.records = records
            if subgroup:
                keep_subgroup(inputs, records, subgroup)
            add_columns(inputs, records, targets, [model for model in saved if not model.genes], wanted)
    if "mutations" in files and inputs.sites:
        with inputs.checking():
            add_mutations(inputs, files["mutations"], wanted.mutated_genes, saved if "models" in files else None)
    if "fold_file" in files and inputs.sites:
        with inputs.checking():
            _read_folds(inputs, files["fold_file"], splits=splits, shared=shared)
    if "programmes" in files:
        with inputs.checking():
            inputs.gene_sets = inputs.read_sets(files["programmes"])
    if wanted.genes:
        with inputs.checking():
            add_genes(inputs, wanted.genes, files.get("gene_sets"))
    if audited and not inputs.problems:
        with inputs.checking():
            match_predictions(inputs, audited, truths, targets=targets, predicted_by=wanted.predicted_by)
    has_targets = inputs.gene_sets or inputs.genes or inputs.columns is not None
    if has_targets and not inputs.problems:
        with inputs.checking():
            add_known(inputs, wanted.known, files.get("mutations"))
    if (inputs.gene_sets and inputs.expression is not None) or inputs.columns is not None:
        with inputs.checking():
            check_targets(inputs, required="models" not in files and not wanted.genes, only=wanted.only_with_targets)
    if inputs.left_out and inputs.rows:
        inputs.problems += [
            f"--{NAMED_INPUT}{encoder}: every slide is left out. Give features of the slides that are used."
            for encoder in sorted(by_encoder.keys() - {row.encoder for row in inputs.rows})
        ]
    return inputs


def _add_slides(inputs: Inputs, sources: Sequence[SlideInput], options: SlideOptions) -> None:
    for source in sources:
        inputs.rows += source.rows
        inputs.embeddings |= {source.embeddings.encoder: source.embeddings} if source.embeddings else {}
        inputs.problems += source.problems
        inputs.warnings += source.warnings
    inputs.leave_out(reasons := left_out(inputs.rows, options))
    inputs.exclusions += [Exclusion("slide", slide, "cohort", reason) for slide, reason in reasons.items()]
    if not inputs.rows:
        raise InputError(f"--input: every slide is left out. The first is {next(iter(reasons.values()))}.")
    for reason, count in Counter(reasons.values()).items():
        inputs.warnings.append(f"Slides left out: {count:,}, each as {reason}.")
    for row in inputs.rows:
        inputs.sites[row.patient_id] = row.site or inputs.sites.get(row.patient_id)
    inputs.sites.pop("", None)


def _by_origin(path: Path, files: Sequence[Path]) -> dict[str, Path]:
    """The `files` that `path` lists, or else itself. A staged file is no longer in its own, telling folder."""
    if path.name == LISTING:
        return dict(zip(json.loads(path.read_bytes()), files, strict=True))
    return {str(file): file for file in files or [path]}


def _read_clinical(inputs: Inputs, path: Path) -> Records:
    records, excluded = patient_records(path, inputs.sites, scope="clinical", encoding=inputs.encoding)
    inputs.with_clinical = list(records.cells.index)
    inputs.exclusions += excluded
    if records.repeated:
        inputs.warnings.append(
            f"{path.name}: these columns are there twice, and are not used: {examples(records.repeated)}."
        )
    return records


def _read_covariates(inputs: Inputs, path: Path, mapping: Path | None) -> None:
    covariates = read_covariates(path, mapping=mapping, encoding=inputs.encoding)
    owners = covariate_owners(covariates, inputs.slides)
    ids = covariates.ids
    if not inputs.sites:
        if owners.empty:
            raise InputError(
                f"{path.name}: with no samplesheet, it must say whose each row is. Add a 'patient_id' column."
            )
        inputs.sites = {patient: site_of(patient) for patient in owners["patient_id"]}
    owners = owners[owners["patient_id"].isin(list(inputs.sites))]
    if owners.empty:
        listed = sorted(inputs.slides if covariates.by_slide else inputs.sites)
        raise InputError(
            f"{path.name} and the samplesheet share no {'slide' if covariates.by_slide else 'patient'}. It has "
            f"{examples(ids)}; the samplesheet has {examples(listed)}. Use the same ids in both."
        )
    if covariates.sites is not None:
        for key, site in covariates.sites[owners.index].dropna().items():
            patient = owners.loc[key, "patient_id"]
            if inputs.sites[patient] not in (None, site, site_of(patient)):
                raise InputError(
                    f"{path.name}: patient '{patient}' is at site '{site}' here and also at '{inputs.sites[patient]}'. "
                    "Give each patient one site."
                )
            inputs.sites[patient] = site
    if not covariates.by_slide:
        check_ids(path.name, map(patient_of, ids), inputs.sites)
    inputs.covariates, unusable = usable_covariates(covariate_rows(covariates, owners, source=path.name))
    inputs.exclusions += unusable
    inputs.warnings += exclusion_warnings(unusable, source=path.name)
    stray = "not a tumour slide or patient of the samplesheet"
    inputs.exclusions += [Exclusion("row", key, "covariates", stray) for key in ids if key not in owners.index]
    inputs.exclusions += [
        Exclusion("column", name, "covariates", "in no family of controls") for name in covariates.unassigned
    ]
    if covariates.unassigned:
        inputs.warnings.append(
            f"{path.name}: these columns are in no family and are not used: {examples(covariates.unassigned)}."
        )


def _read_expression(inputs: Inputs, path: Path, files: Sequence[Path], scale: str, repeated: str) -> None:
    if files:
        if scale not in ("auto", "counts", "tpm"):
            raise InputError(
                f"--expression_scale: files of single samples hold counts and TPM, not {scale}. Leave it out."
            )
        scale = "counts" if scale == "auto" else scale
        patients, tpm, naming, encoding = inputs.sites, scale == "tpm", inputs.naming, inputs.encoding
        table = read_quantified(_by_origin(path, files), patients=patients, tpm=tpm, naming=naming, encoding=encoding)
        table = table or read_star_counts(files, patients=patients, tpm=tpm, naming=naming, encoding=encoding)
    else:
        table = read_expression(
            path,
            patients=inputs.sites,
            naming=inputs.naming,
            repeats=repeated in ("mean", "first"),
            encoding=inputs.encoding,
        )
        check_ids(path.name, map(patient_of, table.expression.index), inputs.sites)
    name, order, depth = inputs.digests["expression"]["file"], list(table.expression.index), table.depth
    samples, excluded = tumour_samples(table.expression, scope="expression", normal=table.normal)
    del table
    if empty := empty_samples(samples):
        samples = samples.drop(index=empty)
        excluded += [Exclusion("sample", sample, "expression", "every gene has the same value") for sample in empty]
        inputs.warnings.append(f"{name}: samples with one value for every gene are left out: {examples(empty)}.")
    samples, repeats = without_repeats(samples, rule=repeated, order=order, name=name)
    excluded += repeats
    inputs.expression, scale = patient_expression(samples, scale=scale, name=name, warnings=inputs.warnings)
    inputs.expression_scale = SCALE_NOTES[scale]
    inputs.exclusions += excluded
    in_cohort = samples.index.map(patient_of).isin(list(inputs.sites))
    if in_cohort.any():
        inputs.rna_quality = sample_quality(
            samples if in_cohort.all() else samples[in_cohort], scale=scale, depth=depth
        )
        inputs.warnings += quality_warnings(inputs.rna_quality, file=name)


def _read_folds(inputs: Inputs, path: Path, *, splits: bool, shared: bool) -> None:
    inputs.folds, inputs.splits = read_folds(
        path, slides=inputs.slides, splits=splits, shared=shared, encoding=inputs.encoding
    )
    if inputs.folds is None:
        inputs.warnings.append(f"{path.name} does not test each patient exactly once, so only GECKO uses it.")
        return
    matched = [fold for patient, fold in inputs.folds.items() if patient in inputs.sites]
    if len(matched) < MIN_PATIENTS or len(set(matched)) < 2:
        raise InputError(
            f"{path.name} puts {len(matched)} of the cohort's patients in {len(set(matched))} folds; {MIN_PATIENTS} "
            f"patients and 2 folds are needed. Check that it uses ids like {examples(sorted(inputs.sites))}."
        )
