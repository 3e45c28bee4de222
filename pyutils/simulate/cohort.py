"""A simulated cohort in which it is known what carries each programme.

morphology   follows how many tumour cells stand in gland-like rings, and nothing else
composition  follows the share of tumour in the section
grade        follows the grade, which the slide shows as the size of its nuclei, and the clinical table has too
hospital     follows the hospital, which the slide shows only through its stain and scanner
noise        follows nothing
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from pyutils.simulate.concepts import simulate_concepts
from pyutils.simulate.pyramid import write_pyramid
from pyutils.simulate.tissue import MPP, Staining, Tissue, draw_section
from pyutils.task.files import write_text

# For each hospital: its staining, its scanner's microns per pixel, and its shift of the hospital programme.
HOSPITALS = {
    "simulated_A": (Staining(1.00, 1.00, 0.7, (244, 243, 245)), 0.5, 0.0),
    "simulated_B": (Staining(1.25, 0.75, 0.6, (238, 238, 240)), 0.25, 1.4),
    "simulated_C": (Staining(0.80, 1.30, 0.9, (248, 245, 242)), 0.5, -1.4),
    "simulated_D": (Staining(0.75, 0.70, 1.1, (241, 244, 243)), 0.5, 0.7),
    "simulated_E": (Staining(1.20, 1.25, 0.8, (236, 233, 238)), 0.46, -0.7),
}
PROGRAMMES = ("morphology", "composition", "hospital", "noise", "grade")
GENES_PER_PROGRAMME, OTHER_GENES, UNRELATED_PATHWAYS = 20, 400, 14


def simulate_cohort(folder: Path, *, patients: int, tiles: int, seed: int = 0, threads: int = 1) -> None:
    """Write one slide of about `tiles` tiles for each patient, a mask of its tumour, and the tables."""
    (folder / "tumour").mkdir(parents=True, exist_ok=True)
    truth = simulate_truth(patients, seed=seed)

    def write_slide(position: int) -> dict[str, float]:
        """Gives the true size and shape of its tumour nuclei."""
        patient = truth.iloc[position]
        staining, mpp, _ = HOSPITALS[patient["site"]]
        # As in a real cohort, stain, focus and nuclei also vary from slide to slide for no reason at all.
        rng = np.random.default_rng([seed, 1, position])
        blue, pink, blur, length, width = rng.lognormal(0, [0.08, 0.08, 0.15, 0.04, 0.04])
        staining = Staining(
            staining.haematoxylin * blue, staining.eosin * pink, staining.blur_px * blur, staining.glass
        )
        size = 0.7 + 0.15 * patient["tumour_grade"]
        radii = 5.9 * size * length, 3.8 * size * width
        tissue = Tissue(patient["tumour"], patient["fat"], patient["glands"], radii)
        image, tumour = draw_section(tissue, staining, tiles=tiles, rng=rng)
        scanned = cv2.resize(image, None, fx=MPP / mpp, fy=MPP / mpp, interpolation=cv2.INTER_CUBIC)
        write_pyramid(folder / "slides" / f"{patient.name}-1.tiff", scanned, mpp=mpp)
        Image.fromarray(tumour[::8, ::8]).save(folder / "tumour" / f"{patient.name}-1.png")
        long, short = tissue.nucleus_px
        return {"cells_area_um2": np.pi * long * short * MPP**2, "cells_elongation": long / short}

    with ThreadPoolExecutor(threads) as pool:
        cells = pd.DataFrame(pool.map(write_slide, range(patients)), truth.index)

    simulate_concepts(folder, {site: staining for site, (staining, _, _) in HOSPITALS.items()}, seed=seed)
    rng = np.random.default_rng([seed, 2])
    slide_ids = truth.index + "-1"
    composition = {"tumour": truth["tumour"], "stroma": 1 - truth["tumour"] - truth["fat"], "fat": truth["fat"]}
    sheet = {
        "slide_id": slide_ids,
        "slide": "slides/" + slide_ids + ".tiff",
        "site": truth["site"],
        "simulated": "true",
    }
    tables = {
        "samplesheet": pd.DataFrame(sheet),
        "expression": _expression(truth, rng),
        "clinical": _clinical(truth, rng),
        "covariates": pd.DataFrame(composition).add_prefix("composition_").join(cells),
        "truth": truth,
    }
    for name, table in tables.items():
        write_text(folder / f"{name}.csv", table.round(4).to_csv(lineterminator="\n"))
    sets = ["\t".join([name, "simulated", *_genes(name)]) + "\n" for name in PROGRAMMES]
    write_text(folder / "programmes.gmt", "".join(sets))
    unrelated = np.array_split([gene for gene in tables["expression"] if "OTHER" in gene], UNRELATED_PATHWAYS)
    sets += ["\t".join([f"unrelated {at}", "simulated", *genes]) + "\n" for at, genes in enumerate(unrelated, 1)]
    write_text(folder / "pathways.gmt", "".join(sets))


def simulate_truth(patients: int, *, seed: int) -> pd.DataFrame:
    """Each patient's hospital, tissue, grade and programme activities. The causes are independent of each other."""
    rng = np.random.default_rng([seed, 0])
    tumour, glands = rng.uniform(0.3, 0.8, patients), rng.uniform(0, 1, patients)
    truth = pd.DataFrame(
        {
            "site": np.resize(list(HOSPITALS), patients),
            "tumour": tumour,
            "fat": (1 - tumour) * rng.uniform(0.05, 0.45, patients),
            "glands": glands,
        },
        pd.Index([f"SIM-{number:04d}" for number in range(1, patients + 1)], name="patient_id"),
    )
    truth["tumour_grade"] = np.random.default_rng([seed, 4]).integers(1, 4, patients)
    causes = {
        "morphology": glands,
        "composition": tumour,
        "hospital": np.array([HOSPITALS[site][2] for site in truth["site"]]),
        "noise": rng.normal(0, 1, patients),
        "grade": truth["tumour_grade"].to_numpy(),
    }
    for name, cause in causes.items():
        truth[name] = (cause - cause.mean()) / (cause.std() or 1) + rng.normal(0, 0.4, patients)
    return truth


def _genes(programme: str) -> list[str]:
    return [f"SIM-{programme.upper()}{number:02d}" for number in range(1, GENES_PER_PROGRAMME + 1)]


def _expression(truth: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """On a log2 scale."""
    signal = {gene: truth[name] * rng.uniform(0.6, 1.2) for name in PROGRAMMES for gene in _genes(name)}
    signal |= {f"SIM-OTHER{number:03d}": 0 * truth["noise"] for number in range(1, OTHER_GENES + 1)}
    return pd.DataFrame(signal) + rng.uniform(6, 12, len(signal)) + rng.normal(0, 0.8, (len(truth), len(signal)))


def _clinical(truth: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The label and survival follow the morphology: tumours without glands do worse."""
    death = rng.exponential(60 * np.exp(2.5 * (truth["glands"] - 0.5)))
    follow_up = rng.uniform(24, 120, len(truth))
    columns = {
        "label": np.where(truth["glands"] > 0.5, "glandular", "solid"),
        "tumour_grade": truth["tumour_grade"],
        "AGE": rng.integers(35, 85, len(truth)),
        "OS_STATUS": np.where(death < follow_up, "1:DECEASED", "0:LIVING"),
        "OS_MONTHS": np.minimum(death, follow_up),
    }
    return pd.DataFrame(columns, truth.index)
