"""A frame is read as its file is."""

import anndata
import numpy as np
import pandas as pd
import pytest

import histosignal as hs
from histosignal.frames import as_parameter
from pyutils.cohort.inputs import read_inputs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ID_NAMES = ["patient_id", "PATIENT_ID", "Patient ID", "PATIENT", "case_id", "bcr_patient_barcode"]


def random_tables(rng):
    """Simulated tables, each with its ids in the first column, and its other columns and its rows in any order."""
    count = rng.integers(24, 40)
    ids = [rng.choice(["P{}", "TCGA-A2-{:04d}", "1{:03d}"]).format] * count
    ids = [name(at) for at, name in enumerate(ids)]
    prefix, label = rng.choice(["f", "uni2_", "", "dim "]), rng.permutation(count) % 2
    gaps = np.where(rng.random(count) < 0.1, np.nan, rng.permutation(count) % 3 + 1)
    columns = {
        "input": {f"{prefix}{at}": rng.normal(size=count) for at in range(12)} | {"MSI": label, "site": label * 2},
        "clinical": {"MSI": label, "grade": gaps, "stage": rng.choice(["I", "II"], count), "risk group": gaps},
        "covariates": {"cells_count": rng.normal(size=count), "clinical_node": rng.choice(["N0", "N1"], count)},
        "expression": {f"G{at}": rng.normal(5, 1, count) for at in range(5)},
        "mutations": {"TP53": np.where(label, "R175H", "WT")},
        "fold_file": {"fold": rng.permutation(count) % 3},
        "predictions": {"MSI": label, "P_MSI": rng.random(count)},
    }
    tables = {}
    for name, own in columns.items():
        table = pd.DataFrame(own, pd.Index(ids, name=rng.choice(ID_NAMES).item())).sample(frac=1, random_state=rng)
        tables[name] = table.sample(frac=1, axis=1, random_state=rng).convert_dtypes()
    return tables


def as_people_load(path, rng):
    frame = pd.read_csv(path)
    indexed = frame.set_index(frame.columns[0])
    ways = [frame, indexed, indexed.rename_axis(None), frame.set_index(frame.columns[0], drop=False)]
    ways += [frame.sample(frac=1, random_state=rng), frame.set_axis(frame.index * 2 + 100)]
    return ways[rng.integers(len(ways))]


def everything(files):
    inputs = read_inputs(files, targets=["MSI", "risk group:classes"] if "input" in files else [])
    assert inputs.problems == []
    vectors = next((pd.DataFrame(table.vectors).T for table in inputs.embeddings.values()), None)
    frames = [vectors, inputs.columns, inputs.known, inputs.expression, inputs.predictions]
    frames += [inputs.covariates.set_index(["patient_id", "name"])["value"]]
    return (
        [None if own is None else own.sort_index().to_csv() for own in frames],
        inputs.sites,
        inputs.folds,
        inputs.classes,
    )


@pytest.mark.parametrize("seed", range(25))
def test_any_table_gives_the_same_as_a_frame_and_as_a_file(tmp_path, seed):
    rng, files, frames = np.random.default_rng(seed), {}, {}
    for name, table in random_tables(rng).items():
        table.to_csv(files.setdefault(name, tmp_path / f"file of {name}.csv"))
        frames[name] = tmp_path / as_parameter(name, as_people_load(files[name], rng), tmp_path)
    for names in (files.keys() - {"predictions"}, ["predictions"]):
        assert everything({name: frames[name] for name in names}) == everything({name: files[name] for name in names})


@pytest.fixture
def read(tmp_path):
    def read_objects(targets=(), **given):
        files = {name: tmp_path / as_parameter(name, value, tmp_path) for name, value in given.items()}
        return read_inputs(files, targets=targets)

    return read_objects


def test_a_label_is_no_dimension_and_dimensions_go_by_their_numbers(public_data, read):
    cases = public_data / "failing_inputs"
    for file in ("embeddings_frame_with_label/embeddings", "second_cohort_columns_sorted/second"):
        frame = pd.read_csv(path := cases / f"{file}.csv", index_col=0)
        for given in (path, frame, anndata.AnnData(frame.astype(float))):
            inputs = read(input=given)
            (table,) = inputs.embeddings.values()
            np.testing.assert_allclose(list(table.vectors.values()), frame[[f"f{at}" for at in range(24)]])
            assert any("not used: MSI" in text for text in inputs.warnings) == ("MSI" in frame)


def test_our_own_means_and_a_name_with_a_digit_are_embeddings(public_data, read):
    cases = public_data / "failing_inputs"
    expected = pd.read_csv(cases / "encoder_name_with_digit/embeddings.csv", index_col=0)
    for file in ("own_mean_parquet/mean.parquet", "encoder_name_with_digit/embeddings.csv"):
        (found,) = read(input=cases / file).embeddings.values()
        assert (found.encoder, [row.patient_id for row in found.rows]) == ("embeddings", list(expected.index))
        np.testing.assert_allclose(list(found.vectors.values()), expected, atol=1e-6)


def test_an_id_column_of_any_spelling_names_the_patients_and_row_numbers_never_do(public_data, read):
    cases, patients = public_data / "failing_inputs", [f"P{number:02d}" for number in range(1, 61)]
    for case in ("predictions_frame_row_numbers", "frame_with_spaced_id"):
        frame = pd.read_csv(cases / case / "predictions.csv")
        assert list(read(predictions=frame).predictions.index) == patients
    assert "no 'patient_id' column" in read(predictions=frame.iloc[:, 1:]).problems[0]
    clinical = pd.read_csv(cases / case / "clinical.tsv", sep="\t")
    inputs = read(["ER_STATUS"], input=cases / case / "embeddings.csv", clinical=clinical)
    assert list(inputs.columns.dropna().index) == patients


def test_measurements_with_names_are_all_used_but_never_the_target_or_in_another_order():
    rng, ids = np.random.default_rng(0), [f"p{at}" for at in range(40)]
    frame = pd.DataFrame(rng.normal(size=(40, 5)), ids, ["area", "CD3", "CD8", "density", "roundness"])
    options = {"clinical": (frame[["area"]] + frame[["CD3"]].to_numpy()).set_axis(["size"], axis=1), "permutations": 39}
    with pytest.raises(hs.InputError, match="'size' is both a target and a dimension"):
        hs.benchmark(frame.join(options["clinical"]), targets=["size"], **options)
    fitted = hs.benchmark(frame, targets=["size"], **options)
    assert fitted.embeddings().shape == (40, 5)
    with pytest.raises(hs.InputError, match="columns was area, CD3, CD8"):
        hs.benchmark(frame.iloc[:, ::-1].rename(index="new{}".format), apply=fitted)
