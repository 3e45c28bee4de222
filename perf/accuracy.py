"""What RNA as a teacher and several encoders add to plain ridge, and whether the probabilities hold in new patients.

It is of TCGA-BRCA's receptors and mutations, in the patients who have RNA and all three encoders, and needs the public
data.
"""

import warnings
from dataclasses import replace

import click
import numpy as np
import pandas as pd

import histosignal as hs
from perf.study import DATA
from pyutils.benchmark.harness import score
from pyutils.predict.competitor import Competitor, by_patients
from pyutils.predict.control_set import ControlSet
from pyutils.predict.ensemble import Ensemble
from pyutils.predict.saved import Model, fit_models, served
from pyutils.predict.settings import Scoring
from pyutils.predict.study import Study, read_study
from pyutils.stats.correlation import auc
from pyutils.stats.folds import patient_folds
from pyutils.verdict.calibration import calibration_of

RECEPTORS = {"er_status_by_ihc": "ER", "pr_status_by_ihc": "PR", "HER2_status": "HER2"}
GENES = ["CDH1", "TP53", "PIK3CA", "GATA3"]
SEEDS, HALVES = range(3), range(10)
LEAST_GAIN, MOST_LOSS, SLOPES = 0.02, 0.01, (0.85, 1.15)


def breast() -> tuple[list[Competitor], Study]:
    samples = pd.read_csv(DATA / "receptor_status_pam50_slides.tsv", sep="\t").query("Tumor_or_normal == 'Tumor'")
    receptors = (
        samples.groupby(samples["sample"].str[:12].rename(None))[list(RECEPTORS)].first().rename(columns=RECEPTORS)
    )
    results = hs.benchmark(
        {"uni": DATA / "uni_slide_means.csv.gz", "conch": DATA / "conch_slide_means.csv.gz", "hipt": DATA / "hipt"},
        expression=DATA / "rna_log2_6000genes.csv.gz",
        programmes={"ESR1": ["ESR1"]},
        clinical=receptors.where(receptors.isin(["Positive", "Negative"])),
        targets=list(receptors),
        mutations=DATA / "mutations.tsv",
        mutated_genes=GENES,
        permutations=1,
        tissues=False,
    )
    study = read_study(results.folder / "cohort", Scoring(permutations=1))
    assert study.teacher
    tables = {name: results.embeddings(name).to_df().astype(float) for name in results.encoders}
    patients = sorted(set(study.teacher.sketch.index).intersection(*(table.index for table in tables.values())))
    encoders = [Competitor(name, table.loc[patients], "primary") for name, table in tables.items()]
    return encoders, replace(study.only(list(study.clinical_targets)), controls={})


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
    warnings.simplefilter("ignore", UserWarning)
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
