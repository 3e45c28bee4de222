"""A methods section in the settings of this run, with its references."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from pyutils.encoders.catalogue import CATALOGUE
from pyutils.tables.barcodes import site_of
from pyutils.tables.parquet import Row

NEXTFLOW = "Di Tommaso et al., Nextflow enables reproducible computational workflows. Nature Biotechnology 35, 316–319 (2017). https://doi.org/10.1038/nbt.3820"  # fmt: skip # noqa: E501
ATLAS = "What Carries the Signal in Pathology Foundation-Model Atlases? A Patient-Level Controlled Benchmark in Breast Cancer."  # fmt: skip # noqa: E501
GECKO = "Kapse et al., GECKO: Gigapixel Vision-Concept Contrastive Pretraining in Histopathology. ICCV (2025). https://arxiv.org/abs/2504.01009"  # fmt: skip # noqa: E501
GSEAPY = "GSEApy. Bioinformatics (2022). https://doi.org/10.1093/bioinformatics/btac757"


@dataclass
class Methods:
    paragraphs: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)

    def cite(self, reference: str) -> str:
        if reference not in self.references:
            self.references.append(reference)
        return f"[{self.references.index(reference) + 1}]"

    @property
    def text(self) -> str:
        listed = "\n".join(f"[{number}] {text}" for number, text in enumerate(self.references, 1))
        return "\n\n".join([*self.paragraphs, listed]) + "\n"


def write_methods(page: Row) -> Methods:
    """`page` is what the template is given."""
    methods = Methods()
    for part in (_features, _benchmark, _atlas, _gecko):
        if sentences := " ".join(part(page, page["run"]["parameters"], methods)):
            methods.paragraphs.append(sentences)
    return methods


def pretraining_notes(run: Row, included: list[Row]) -> list[str]:
    """For a cohort from TCGA, which encoders have seen its slides or may have."""
    if not any(site_of(patient["patient_id"]) for patient in included):
        return []
    seen = {record["name"]: record["pretrained_on_tcga"] for record in _encoders(run)}
    seen |= {name: _known(name).get("pretrained_on_tcga") for name in run["imported"]}
    texts = {
        True: "{} was pretrained on TCGA, the source of this cohort, so it has seen these slides, but no labels.",
        None: "Whether {} was pretrained on TCGA, the source of this cohort, is not known to the pipeline.",
    }
    return [texts[answer].format(name) for name, answer in sorted(seen.items()) if answer is not False]


def _encoders(run: Row) -> list[Row]:
    return [record for record in run["encoders"] if "@" not in record["name"]]


def _known(name: str) -> Row:
    return asdict(CATALOGUE[name]) if name in CATALOGUE else {}


def _listed(names: list[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def _features(page: Row, given: Row, methods: Methods) -> Iterator[str]:
    run, included = page["run"], page["included"]
    if page["simulated"]:
        yield "All data were simulated."
    yield (
        f"The analysis used histosignal {run['versions']['histosignal']} on Nextflow {run['versions']['nextflow']} "
        f"{methods.cite(NEXTFLOW)}, with seed {given['seed']}."
    )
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
    for record in _encoders(run):
        revision = f" at revision {record['revision'][:8]}" * (record["revision"] != "unknown")
        paper = " " + methods.cite(f"{record['name']}: {record['paper']}") if record["paper"] else ""
        yield (
            f"Tiles of {record['tile_px']} pixels at {record['tile_mpp']:.3g} µm per pixel were encoded with "
            f"{record['name']}{paper} ({record['source'] or 'local weights'}{revision}; licence: {record['licence']})."
        )
    for name in run["imported"]:
        known = _known(name)
        paper = " " + methods.cite(f"{name}: {known['paper']}") if known.get("paper") else ""
        licence = known.get("licence", "that of their makers")
        yield f"Features from {name}{paper} were made elsewhere and imported (licence: {licence})."
    if slides:
        yield "Features were averaged over each slide, and then over each patient's slides."
    yield from page["pretraining"]
    if run["expression_scale"]:
        yield f"Expression was read as {run['expression_scale']}; only tumour samples were used."


def _benchmark(page: Row, given: Row, methods: Methods) -> Iterator[str]:
    found = page["benchmark"]
    if found["tables"]["applied_scores"]:
        yield (
            "Ridge models saved from another cohort were applied with no refitting, and scored by Spearman's ρ with a "
            f"bootstrap interval and {given['permutations']:,} permutations."
        )
    if not found["targets"]:
        return
    kinds = {"genes": [row["target"] for row in page["programmes"] if row["included"] and row["found"]]}
    kinds["columns"] = [row["target"] for row in page["programmes"] if row["included"] and not row["found"]]
    yield f"The benchmark follows {methods.cite(ATLAS)}."
    if kinds["genes"]:
        yield f"Each gene programme ({_listed(kinds['genes'])}) was scored as the mean z-score of its genes."
    if kinds["columns"]:
        yield f"The clinical targets were {_listed(kinds['columns'])}."
    folds = len({patient["fold"] for patient in page["included"]})
    reduced = f", reduction to {given['pca_components']} principal components" if given["pca_components"] else ""
    yield (
        f"Targets were predicted by ridge regression in {folds} {'given' if given['fold_file'] else 'random'} folds by "
        f"patient, with imputation, standardisation{reduced} and the leave-one-out choice of penalty inside each "
        "training fold. The score was Spearman's ρ over all out-of-fold predictions, with a 95% bootstrap interval "
        f"over patients. It was tested against {given['permutations']:,} permutations of the target, each refitted in "
        "full, with Holm's correction."
    )
    scores = [row for row in found["tables"]["scores"] if row["rho"] is not None]
    if controls := sorted({row["features"] for row in scores if row["role"] == "control"} - {"intercept"}):
        yield f"The same procedure was run on these controls: {_listed(controls)}."
    if any(row["rho"] is not None for row in found["tables"]["adjusted"]):
        yield (
            "Whether an embedding adds to the controls was tested by regressing them out inside each training fold, "
            "with Freedman and Lane's permutation of residuals."
        )
    if any(row["split"] == "site" for row in scores):
        yield "Scores were repeated with whole sites held out."


def _atlas(page: Row, given: Row, methods: Methods) -> Iterator[str]:
    atlases = [atlas for atlas in page["atlases"] if atlas["charts"]]
    if not atlases:
        return
    sizes = _listed([f"{len(atlas['charts'])} for {atlas['encoder']}" for atlas in atlases])
    if atlases[0]["projected"]:
        yield f"Patients were placed in the charts of a saved morphology atlas {methods.cite(ATLAS)} ({sizes})."
        return
    yield (
        f"A morphology atlas {methods.cite(ATLAS)} was built from the embeddings alone: spherical k-means gave charts "
        f"of at least {given['atlas_min_chart']} patients ({sizes}), which were joined to their nearest neighbours "
        f"and ordered by {given['atlas_ordering']}."
    )
    if tested := [row["tests"] for atlas in atlases for row in atlas["discovery"] if row["test"] == "union"]:
        within = any(row["genes_site"] is not None for atlas in atlases for row in atlas["discovery"])
        yield (
            f"The {max(tested):,} most variable genes were tested between charts (Mann-Whitney) and along paths and "
            "axes (Spearman), with the patient as the unit. Each gene's tests were combined by Simes's method and "
            f"corrected by Benjamini and Hochberg's at 5%{', and repeated on ranks within sites' * within}. Effects "
            f"have BCa intervals from {given['bootstraps']:,} resamples."
        )
    if sets := max(atlas["pathways_tested"] for atlas in atlases):
        yield f"{sets} gene sets were tested on each patient's mean, and with GSEApy {methods.cite(GSEAPY)}."
    if adjusted := [row["given"] for atlas in atlases for row in atlas["confounding"]]:
        confounders = _listed(adjusted[0].split(", "))
        yield f"Associations were tested by Spearman's ρ, also given {confounders}, with a hierarchical correction."
    if endpoints := sorted({row["endpoint"] for atlas in atlases for row in atlas["survival"]}):
        yield f"Survival ({_listed(endpoints)}) was related to the first principal component by Cox regression."


def _gecko(page: Row, given: Row, methods: Methods) -> Iterator[str]:
    if not (gecko := page["gecko"]):
        return
    about = gecko["about"]
    kind = f"given by example, which used {about['examples']} labels" if about["examples"] else "given as texts"
    kind += ", model-written and not reviewed by a pathologist" * page["run"]["shipped_concepts"]
    trained = (
        f"pretrained for {given['gecko_epochs']} epochs (width {given['gecko_width']}, K = {given['gecko_top_k']}, "
        f"batches of up to {given['gecko_batch']} slides and {given['gecko_bag']:,} tiles, peak learning rate "
        f"{given['gecko_rate']:g}, {given['gecko_keep']:.0%} of negatives kept)"
    )
    yield (
        f"GECKO {methods.cite(GECKO)} was {'taken as pretrained on another cohort' if about['applied'] else trained}, "
        f"on features from {_listed(list(dict.fromkeys(about['encoders'])))} and "
        f"{len(gecko['concepts'])} concepts {kind}."
    )
    if gecko["table"]:
        split = "given folds" if about.get("folds_by") == "cohort" else f"stratified folds by {about.get('folds_by')}"
        split = "" if about["applied"] else f" in {split}, with pretraining inside each training fold"
        others = sorted({method for method, _ in gecko["table"]} - {"gecko"})
        yield (
            f"It was evaluated on “{given['label']}” in {gecko['patients']:,} patients{split}, with no probe and with "
            f"logistic probes, by macro AUC with bootstrap intervals. It was compared with {_listed(others)}."
        )
