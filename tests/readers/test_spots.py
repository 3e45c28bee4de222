import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from pyutils.readers.spots import read_spots
from pyutils.task.errors import InputError

RNG = np.random.default_rng(0)
COUNTS = pd.DataFrame(RNG.poisson(np.outer([1, 2, 4, 1, 0], np.ones(120))), list("abcde")).add_prefix("G")
PLACES = pd.DataFrame({"x": [10.5, 20, 30, 40, 50], "y": [5, 6, 7, 8, 9], "in_tissue": [1, 1, 1, 0, 1]}, COUNTS.index)


def first_two(names):
    return [0, 1]


@pytest.mark.parametrize("name", ["spots.csv", "spots.h5ad"])
def test_counts_are_scaled_by_depth_and_spots_off_the_tissue_or_with_no_read_go(tmp_path, name):
    PLACES.join(COUNTS).to_csv(tmp_path / "spots.csv", index_label="spot")
    spatial = {"spatial": PLACES[["x", "y"]].to_numpy()}
    with pd.option_context("future.infer_string", False):
        obs, var = PLACES[["in_tissue"]].set_axis(list("abcde")), pd.DataFrame(index=list(COUNTS))
        anndata.AnnData(csr_matrix(COUNTS), obs, var, obsm=spatial).write_h5ad(tmp_path / "spots.h5ad")
    spots, totals = read_spots(tmp_path / name, first_two), COUNTS[:3].sum(axis=1)
    assert spots.centres.tolist() == [[10.5, 5], [20, 6], [30, 7]]
    np.testing.assert_allclose(spots.expression, np.log1p(COUNTS.iloc[:3, :2].div(totals, axis=0) * totals.median()))


def test_logarithms_are_used_as_given_and_a_gap_stays_one(write):
    spots = read_spots(write("s.csv", "spot,X,Y,A,B\na,1,2,0.5,\nb,3,4,0,-1.5\n"), first_two)
    pd.testing.assert_frame_equal(spots.expression, pd.DataFrame({"A": [0.5, 0], "B": [np.nan, -1.5]}))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.csv", "spot,pixel_x,pixel_y,A\na,1,2,3\n", "there is no 'x' or no 'y' column"),
        ("s.csv", "spot,x,y,A,B\na,1,2,3,4\nb,,2,3,4\n", "spot number 2 has no position"),
        ("s.csv", "spot,x,y,A,B\na,1,2,many,4\n", "line 2, column 'A'"),
        ("s.h5ad", "no HDF5", "s.h5ad: it cannot be read as AnnData"),
    ],
)
def test_a_bad_file_is_named(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read_spots(write(name, text), first_two)


def test_genes_are_named_by_the_gene_map(write):
    path = write("s.csv", "spot,x,y,ENSG00000091831.24,B\na,1,2,3,4\nb,3,4,5,6\n")
    assert list(read_spots(path, first_two, gene_map={"ENSG00000091831": "ESR1"}).expression) == ["ESR1", "B"]
