"""What RNA as a teacher and several encoders add to plain ridge, and whether the probabilities hold in new patients.

It is of TCGA-BRCA's receptors and mutations, in the patients who have RNA and all three encoders, and needs the public
data.
"""

from dataclasses import replace

import click
import numpy as np
import pandas as pd

from perf.study import DATA
from pyutils.benchmark.harness import score
from pyutils.cohort.rna_sketch import rna_sketch
from pyutils.encoders.importing import read_features
from pyutils.predict.competitor import Competitor, by_patients
from pyutils.predict.control_set import ControlSet
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.saved import Model, fit_models, served
from pyutils.predict.study import Study
from pyutils.predict.teacher import Teacher
from pyutils.readers.barcodes import site_of
from pyutils.readers.tcga_sites import real_site
from pyutils.stats.correlation import auc
from pyutils.stats.folds import patient_folds
from pyutils.verdict.calibration import calibration_of

RECEPTORS = {"er_status_by_ihc": "ER", "pr_status_by_ihc": "PR", "HER2_status": "HER2"}
GENES = ["CDH1", "TP53", "PIK3CA", "GATA3"]
SEEDS, HALVES = range(3), range(10)
LEAST_GAIN, MOST_LOSS, SLOPES = 0.02, 0.01, (0.85, 1.15)


def breast() -> tuple[list[Competitor], Study]:
    slides = {name: pd.read_csv(DATA / f"{name}_slide_means.csv.gz", index_col=0) for name in ("conch", "uni")}
    regions = {path.stem: read_features(path).embeddings.mean(axis=0, dtype=float) for path in DATA.glob("hipt/*")}
    slides["hipt"] = pd.DataFrame(regions).T
    tables = {name: table.groupby(table.index.str[:12]).mean() for name, table in sorted(slides.items())}
    expression = pd.read_csv(DATA / "rna_log2_6000genes.csv.gz", index_col=0)
    patients = sorted(set(expression.index).intersection(*(table.index for table in tables.values())))

    samples = pd.read_csv(DATA / "receptor_status_pam50_slides.tsv", sep="\t").query("Tumor_or_normal == 'Tumor'")
    receptors = samples.groupby(samples["sample"].str[:12])[list(RECEPTORS)].first().rename(columns=RECEPTORS)
    calls = pd.read_csv(DATA / "mutations.tsv", sep="\t", index_col="SAMPLE_ID")[GENES]
    mutated = (calls != "WT").groupby(calls.index.str[:12]).max()
    targets = (
        receptors.map({"Positive": 1, "Negative": 0}.get).join(mutated, how="outer").reindex(patients).astype(float)
    )

    sites = pd.Series({patient: real_site(patient, site_of(patient)) for patient in patients})
    folds, teacher = pd.Series(patient_folds(patients, folds=5, seed=0)), Teacher(rna_sketch(expression, patients))
    study = Study(targets, folds, sites, permutations=1, clinical_targets=list(targets), teacher=teacher)
    return [Competitor(name, table.loc[patients], "primary") for name, table in tables.items()], study


def areas(model: Ensemble) -> dict[tuple[str, str], float]:
    """By split and target."""
    scores: dict[tuple[str, str], float] = {}
    for patients, targets in by_patients(model.study, model.covered):
        tests = {"patient": model.test(ControlSet(model.study, [], patients)), "site": model.on_unseen_sites(patients)}
        for target, endpoint in model.study.endpoints(targets, patients).items():
            scores |= {(split, target): auc(*test.held_out(endpoint))[0] for split, test in tests.items() if test}
    return scores


def plain_areas(encoder: Competitor, study: Study) -> dict[tuple[str, str], float]:
    rows = [*score(encoder, study).scores, *score(encoder, study, split="site").scores]
    return {(row.cell.split, row.target): row.measures.main.value for row in rows if row.measures}


def compared(encoders: list[Competitor], study: Study, seed: int) -> pd.DataFrame:
    study = replace(study, seed=seed, folds=pd.Series(patient_folds(study.folds.index, folds=5, seed=seed)))
    (uni,), untaught = [encoder for encoder in encoders if encoder.features == "uni"], replace(study, teacher=None)
    models = {
        "UNI, five draws": Ensemble([uni], untaught),
        "UNI, taught": Ensemble([uni], study),
        "all three, taught": Ensemble(encoders, study),
    }
    return pd.DataFrame(
        {"UNI, plain ridge": plain_areas(uni, study)} | {name: areas(model) for name, model in models.items()}
    )


def slopes(encoders: list[Competitor], study: Study, seed: int) -> dict[str, float]:
    """Each target's calibration slope in one half of the patients, for models of the other."""
    first = encoders[0].values.sample(frac=0.5, random_state=seed).index
    model = Ensemble([replace(encoder, values=encoder.values.loc[first]) for encoder in encoders], study)
    held_out = [
        predictions
        for patients, targets in by_patients(study, model.covered)
        for predictions in model.predictions(study.endpoints(targets, patients), patients)
    ]
    saved, measured = fit_models(model.encoders, study, {encoder.features: {} for encoder in encoders}, held_out), {}
    for calibration in saved.calibrations:
        fits = {row.features: [row] for row in saved.models if row.target == calibration.target}
        new = study.patients(calibration.target, encoders[0].values.drop(first))
        each = [
            Model(calibration.target, encoder.features, fits[encoder.features], frozenset()).predict(
                encoder.values.loc[new], {}
            )
            for encoder in encoders
        ]
        (row,) = calibration_of(served(each, calibration), study).calibration
        measured[row.target] = row.slope.value if row.slope else np.nan
    return measured


@click.command(help=__doc__)
def main() -> None:
    encoders, study = breast()
    table = pd.concat([compared(encoders, study, seed) for seed in SEEDS]).groupby(level=[0, 1]).mean()
    gains = table["all three, taught"] - table["UNI, plain ridge"]
    click.echo(f"{len(encoders[0].values)} patients; mean AUC over {len(SEEDS)} seeds")
    click.echo(table.assign(gain=gains).round(3).to_string())
    click.echo(table.assign(gain=gains).groupby(level=0).mean().round(3).to_string())
    halves = pd.DataFrame([slopes(encoders, study, seed) for seed in HALVES])
    slope = halves.stack().median()
    click.echo(
        f"median calibration slope in {len(HALVES)} random halves: {slope:.2f}; {halves.median().round(2).to_dict()}"
    )
    if (
        gains.groupby(level=0).mean().min() < LEAST_GAIN
        or gains.min() < -MOST_LOSS
        or not SLOPES[0] <= slope <= SLOPES[1]
    ):
        raise click.ClickException("a target was missed")


if __name__ == "__main__":
    main()
