"""Simulated files laid out as the GDC's client leaves them, with hostile text in them."""

import numpy as np
import pandas as pd
import pytest

from tests.fixtures.browser import column, opened
from tests.fixtures.gdc import SHEET_HEADER, star_counts
from tests.fixtures.nextflow import nextflow
from tests.fixtures.slides import section, write_slide

pytestmark = [pytest.mark.pipeline, pytest.mark.slow]

PATIENTS = [f"TCGA-A{number % 2}-{number:04d}" for number in range(24)]
MARKUP, FORMULA = "</script><img src=x onerror=alert(1)>", "=SUM(A1)"


def test_a_manifest_of_slides_on_disk_is_checked_and_a_cut_download_is_named(tmp_path):
    names = [f"{PATIENTS[0]}-01Z-00-DX1.a.svs", f"{PATIENTS[1]}-01Z-00-DX1.b.svs", f"{PATIENTS[1]}-11A-01-TS1.c.svs"]
    (tmp_path / "gdc" / "0").mkdir(parents=True)
    files = [write_slide(tmp_path / "gdc" / place, section(4)) for place in (f"0/{names[0]}", names[1])]
    rows = [f"{at}\t{name}\t\t{files[0].stat().st_size}\tvalidated\n" for at, name in enumerate(names)]
    (tmp_path / "manifest.txt").write_text("id\tfilename\tmd5\tsize\tstate\n" + "".join(rows))
    options = ["--input", "manifest.txt", "--slide_dir", "gdc", "--check_only", "--encoders", "dinov2_small"]
    run = nextflow(tmp_path, *options).succeeded()
    assert "dinov2_small: 2 of 2 slides usable, 8 tiles" in run.log
    assert run.table("check/status")["left_out"].tolist() == [False, False, True]
    files[1].write_bytes(b"cut")
    assert f"manifest.txt, line 3: slide '1/{names[1]}' has 3 bytes" in nextflow(tmp_path, *options).log


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    launch, rng = tmp_path_factory.mktemp("downloads"), np.random.default_rng(0)
    folder = launch / "Zoë's files"
    (folder / "features_made").mkdir(parents=True)
    sheet = [SHEET_HEADER]
    for number, patient in enumerate(PATIENTS):
        np.save(folder / "features_made" / f"{patient}-01Z-00-DX1.npy", rng.normal(size=(3, 6)) + number * np.eye(6)[0])
        for kind, level in (("01A", 100 + 20 * number), ("11A", 9000 - 300 * number)):
            file = folder / "rna" / f"{number}{kind}" / f"{number}{kind}.rna_seq.augmented_star_gene_counts.tsv"
            file.parent.mkdir(parents=True)
            steady = {f"G{at}": 1000 + rng.integers(20) for at in range(12)}
            file.write_text(star_counts({MARKUP: level, FORMULA: 2 * level, **steady}))
            sheet.append(f"{file.parent.name}\t{file.name}\t{patient}\t{patient}-{kind}\t")
    np.save(folder / "features_made" / f"{PATIENTS[0]}-01A-01-TS1.npy", np.full((3, 6), 1e3))
    (folder / "rna" / "gdc_sample_sheet.2026-01-01.tsv").write_text("\n".join(sheet))
    (folder / "sets.gmt").write_text(f"{FORMULA}\t\t{MARKUP}\t{FORMULA}\n{MARKUP}\t\tG1\n")
    clinical = pd.DataFrame({"case_id": PATIENTS, "months": rng.uniform(1, 90, 24), "censorship": [0, 1, 1] * 8})
    clinical.to_excel(folder / "clinical.xlsx", index=False)
    options = {
        "input": "Zoë's files/**.npy",
        "expression": folder / "rna",
        "programmes": folder / "sets.gmt",
        "clinical": folder / "clinical.xlsx",
        "survival": "months:censorship",
        "censoring": "censorship",
        "drivers": "$(touch ran),G1",
        "atlas_min_chart": "3",
        "permutations": "99",
        "bootstraps": "20",
    }
    return nextflow(launch, *(part for name, value in options.items() for part in (f"--{name}", value))).succeeded()


def test_a_glob_and_a_folder_of_counts_give_the_tumours_signal(run):
    targets = run.table("cohort/targets").query("target == @FORMULA").set_index("patient_id")["value"]
    assert targets[PATIENTS].is_monotonic_increasing
    assert run.table("benchmark/scores").query("features == 'made' and target == @FORMULA")["rho"].item() > 0.9
    assert run.table("cohort/exclusions").query("scope == 'cohort'")["id"].item().endswith("TS1")
    assert set(run.table("atlas/made/survival").query("model == 'pc1'")["events"]) == {8}


@pytest.mark.ci
def test_hostile_text_stays_text_in_the_shell_the_page_and_every_tsv(run):
    assert not list(run.results.parent.rglob("ran"))
    cells = {cell for file in run.results.rglob("*.tsv") for cell in file.read_text().replace("\n", "\t").split("\t")}
    assert f"'{FORMULA}" in cells
    assert not [cell for cell in cells if cell.lstrip('"').startswith("=")]
    with opened(run.results / "report.html") as page:
        assert MARKUP in column(page.locator(".genes"), 1)
        assert MARKUP in page.locator(".answers").inner_text()
        assert page.eval_on_selector_all("img", "all => all.every(image => image.naturalWidth > 0)")
