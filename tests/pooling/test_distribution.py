"""On real embeddings of TCGA's breast cancers."""

import numpy as np
import pandas as pd
import pytest

from pyutils.pooling.distribution import fit_distribution, read_distribution, shift_messages, write_distribution


@pytest.fixture(scope="module")
def real(public_data):
    """UNI's are cut to CONCH's width, so that one could pass for the other."""
    files = {name: public_data / "tcga_brca" / f"{name}_slide_means.csv.gz" for name in ("uni", "conch")}
    return {name: pd.read_csv(file, index_col=0).iloc[:, :512] for name, file in files.items()}


def sites(table):
    return pd.Series(table.index.str[5:7], table.index)


def applied(trained, new, *, allowed=False):
    given = {"known_sites": set(sites(trained)), "encoder": "e", "allowed": allowed}
    return shift_messages(fit_distribution(trained.to_numpy()), new, sites(new), **given)


@pytest.mark.parametrize("patients", [20, 500])
@pytest.mark.parametrize(("ours", "theirs"), [("uni", "conch"), ("conch", "uni")])
def test_another_encoders_features_of_the_same_width_stop_the_run(real, ours, theirs, patients):
    trained, new = real[ours].sample(patients, random_state=0), real[theirs][-100:]
    for features in (new, new[:1], real[ours][-100:].sample(frac=1, axis=1, random_state=0), real[ours][-100:] / 20):
        assert "seem to be another encoder's" in applied(trained, features).problems[0]
    allowed = applied(trained, new, allowed=True)
    assert (allowed.problems, "may mean nothing" in allowed.warnings[-1]) == ([], True)


def test_so_do_those_that_were_given_our_means_and_deviations(real):
    ours, theirs = real["uni"], real["conch"]
    disguised = (theirs - theirs.mean()) / theirs.std() * ours.std() + ours.mean()
    assert "vary in other directions" in applied(ours[:700], disguised[700:]).problems[0]


@pytest.mark.parametrize("encoder", ["uni", "conch"])
def test_a_new_hospital_is_warned_of_and_never_stopped(real, encoder):
    table, site = real[encoder], sites(real[encoder])
    for held in site.value_counts().index[:8]:
        found = applied(table[site != held], table[site == held])
        assert (found.problems, f"have not seen: {held}." in found.warnings[0]) == ([], True)


def test_new_patients_of_the_same_hospital_get_no_message(real):
    table = real["uni"][sites(real["uni"]) == "BH"].sample(frac=1, random_state=0)
    found = applied(table[:100], table[100:])
    assert (found.problems, found.warnings) == ([], [])


def test_a_shift_is_warned_of_where_hospitals_have_no_names():
    rng = np.random.default_rng(0)
    trained, new = fit_distribution(rng.normal(size=(200, 40))), pd.DataFrame(rng.normal(size=(30, 40)))
    found = [
        shift_messages(trained, new + by, pd.Series(dtype=str), known_sites=(), encoder="e", allowed=False)
        for by in (0, 1, 9)
    ]
    assert [(len(own.problems), len(own.warnings)) for own in found] == [(0, 0), (0, 1), (1, 0)]


def test_it_is_stored_whole(tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 24))
    write_distribution(tmp_path / "d.parquet", fitted := fit_distribution(values), {})
    assert read_distribution(tmp_path / "d.parquet").measures(values + 1) == fitted.measures(values + 1)
