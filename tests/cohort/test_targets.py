import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

from pyutils.cohort.targets import programme_scores


@pytest.fixture
def expression():
    values = np.random.default_rng(0).normal(8, [1, 2, 3, 4], (20, 4))
    return pd.DataFrame(values, [f"p{number}" for number in range(20)], ["ESR1_2099", "PGR|5241", "Gata3", "NKX2-1"])


def test_a_score_is_the_mean_z_score_of_the_genes_found(expression):
    targets = programme_scores(expression, {"er": ["ESR1", "PGR", "GATA3", "ABSENT"]})
    np.testing.assert_allclose(targets.scores["er"], zscore(expression.to_numpy()[:, :3]).mean(axis=1))
    assert (targets.programmes[0].found, targets.programmes[0].missing) == (["ESR1", "GATA3", "PGR"], ["ABSENT"])
    assert [(row.kind, row.id, row.scope) for row in targets.exclusions] == [("gene", "ABSENT", "er")]


def test_a_programme_with_under_half_of_its_genes_is_refused_and_a_constant_gene_does_not_count(expression):
    expression["FLAT"] = 0.1
    targets = programme_scores(expression, {"half": ["ESR1", "X"], "less": ["ESR1", "FLAT", "X"]})
    assert list(targets.scores) == ["half"]
    assert "only 1 of its 3 genes" in targets.programmes[1].reason


def test_a_patient_with_under_half_of_the_genes_has_no_score(expression):
    expression.iloc[0, :2] = expression.iloc[1, 0] = np.nan
    targets = programme_scores(expression, {"er": ["ESR1", "PGR", "GATA3"]})
    assert targets.scores["er"].isna().tolist() == [True] + [False] * 19
    assert [row.id for row in targets.exclusions] == ["p0"]


def test_of_a_gene_measured_twice_the_higher_is_used_in_either_order(expression):
    expression["ESR1_1"] = expression["NKX2-1"] - 5
    for table in (expression, expression.iloc[:, ::-1]):
        np.testing.assert_allclose(
            programme_scores(table, {"a": ["ESR1"]}).scores["a"], zscore(expression["ESR1_2099"])
        )
