"""Every table that a user can give, saved in windows-1251 with Cyrillic names."""

import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from pyutils.readers.spots import read_spots
from pyutils.slides.detected import measure_detections
from tests.fixtures.plans import planned

IDS = [f"П{at:02d}" for at in range(24)]
RNG = np.random.default_rng(0)


def by_patient(**columns):
    return pd.DataFrame({"patient_id": IDS, **columns}).to_csv(index=False)


RNA = by_patient(ENSG00000000001=RNG.normal(size=24), B=RNG.normal(size=24))
TABLES = {
    "input": by_patient(
        slide_id=[f"s{at}" for at in range(24)], features=[f"{at}.npy" for at in range(24)], encoder="e"
    ),
    "expression": RNA,
    "external_expression": RNA,
    "gene_map": "gene_id,gene_name,описание\nENSG00000000001,A,ген\n",
    "programmes": "рост\t-\tA\tB\n",
    "gene_sets": "путь\t-\tA\tB\n",
    "clinical": by_patient(стадия=["ранняя", "поздняя"] * 12),
    "signatures": by_patient(балл=RNG.normal(size=24)),
    "mutations": by_patient(TP53=[0, 1] * 12),
    "covariates": by_patient(доля=RNG.random(24)),
    "covariate_families": "column,family\nдоля,composition\n",
    "fold_file": by_patient(fold=[0, 1, 2] * 8),
    "tissue_types": "type,slide_id\nопухоль,s0\nстрома,s1\n",
    "concepts": "class,concept,slide_id\nранняя,железы,s0\nпоздняя,тяжи,s1\n",
}
FILES = {name: f"{name}.txt" for name in TABLES}
OPTIONS = {**FILES, "targets": "стадия", "atlas_min_chart": 4}


def save(write, encoding):
    for at in range(24):
        write(f"{at}.npy", b"never opened")
    for name, text in TABLES.items():
        write(FILES[name], text, encoding)


def test_every_table_of_a_run_takes_the_encoding(tmp_path, write):
    save(write, "cp1251")
    plan = planned(tmp_path, **OPTIONS, encoding="windows-1251")
    assert plan.cohort.problems == []
    assert list(pd.read_parquet(tmp_path / "checked/slides.parquet")["patient_id"]) == IDS


@pytest.mark.parametrize("name", TABLES)
def test_no_table_is_read_in_an_encoding_that_was_guessed(tmp_path, write, name):
    save(write, "utf-8")
    write(FILES[name], TABLES[name], "cp1251")
    problems = planned(tmp_path, **OPTIONS).cohort.problems
    assert any(text.startswith(f"{FILES[name]}, line ") and "--encoding" in text for text in problems)


def test_python_reads_a_file_in_the_encoding_and_its_own_frames_as_they_are(write):
    embeddings, clinical = pd.DataFrame(RNG.normal(size=(24, 4)), IDS), write("c.csv", TABLES["clinical"], "cp1251")
    controls = pd.DataFrame({"composition_доля": RNG.random(24)}, IDS)
    given = {"clinical": clinical, "targets": ["стадия"], "controls": controls, "permutations": 49}
    with pytest.raises(hs.InputError, match=r"c\.csv, line 1: .*--encoding"):
        hs.benchmark(embeddings, **given)
    results = hs.benchmark(embeddings, **given, encoding="windows-1251")
    assert list(results.verdicts.index) == ["стадия"]
    assert "composition_доля" in set(results.table("cohort/controls")["name"])


def test_detections_and_spots_take_the_encoding(write):
    cells = write("cells.txt", "Class\tCentroid X µm\tCentroid Y µm\nопухоль\t1\t2\nстрома\t3\t4\n", "cp1251")
    assert any(name.endswith("class=опухоль") for name in measure_detections(cells, mpp=1, encoding="cp1251"))
    spots = write("spots.csv", "spot,x,y,ген\nа,1,2,3\nб,3,4,5\n", "cp1251")
    assert list(read_spots(spots, lambda names: [0], encoding="cp1251").expression) == ["ген"]
