"""Every gene as a target. Their normal scores are the same numbers in other orders, so one null serves them all."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from pyutils.benchmark.tables import GENE_TESTS, BenchmarkTables, GenePathway, GeneTest
from pyutils.cohort.genes import symbols, variable_genes, with_expression
from pyutils.cohort.targets import MIN_PATIENTS, gene_columns
from pyutils.predict.competitor import MIN_SITES, Competitor, refusal, site_folds
from pyutils.predict.control_set import gates_of
from pyutils.predict.gene_models import GENE_MODELS, GeneModelsStamp
from pyutils.predict.permutation_test import PermutationTest
from pyutils.predict.study import Study
from pyutils.stats.correlation import spearman
from pyutils.stats.multiplicity import benjamini_hochberg
from pyutils.stats.permutation import BLOCK, EQUAL
from pyutils.store.recognition import recognised
from pyutils.tables.families import GATES

GATE_TESTS = dict(zip(GATES, list(GENE_TESTS)[1:], strict=True))
FEWEST_DRAWS, FDR, SMALLEST_PATHWAY = 20_000, 0.05, 5
NOT_MEASURED = f"it must be measured, and vary, in {MIN_PATIENTS} patients who are new to the model"


def usable_genes(
    expression: pd.DataFrame, genes: Sequence[str], patients: pd.Index
) -> tuple[pd.DataFrame, dict[str, str]]:
    """`(patients, genes)` with no gap, for those who have expression, and why each other gene is left out."""
    known = patients.intersection(with_expression(expression)).sort_values()
    if known.empty:
        return pd.DataFrame(), dict.fromkeys(genes, "no patient has both these features and expression")
    wanted = expression.columns.isin(genes)
    chosen = expression if wanted.all() else expression.loc[:, wanted]
    values, excluded = variable_genes(chosen, known, limit=len(genes), scope="genes")
    return values.T, {row.id: row.reason for row in excluded if row.id not in values.index}


def score_genes(
    embedding: Competitor, study: Study, values: pd.DataFrame, left_out: Mapping[str, str]
) -> BenchmarkTables:
    """`genes` and `gene_tests`, from what `usable_genes` gives. `conclude_genes` adds the false discovery rates."""
    permutations = max(study.permutations, FEWEST_DRAWS)
    study = replace(study, targets=pd.DataFrame({"": 0.0}, values.index), permutations=permutations).knowing("")
    table, tests = pd.DataFrame(np.nan, values.columns, BenchmarkTables.kinds()["genes"].schema.names), []
    for row, test, patients in _tests(embedding, study):
        if test and not values.columns.empty:
            suffix = GENE_TESTS.get(row.test, f"_{row.test}")
            table[f"rho{suffix}"] = scores = _scores(test, values, patients, study)
            if row.test in GENE_TESTS:
                null = np.sort(np.concatenate(list(test.normal_null(len(patients), study))).ravel())
                table[f"p{suffix}"] = (1 + len(null) - np.searchsorted(null, scores - EQUAL)) / (1 + len(null))
                row = replace(row, permutations=len(null))
        tests.append(row)
    table = table.reindex([*values.columns, *left_out])
    reasons = pd.Series(left_out, table.index, object)
    genes = table.assign(gene=table.index, features=embedding.features, symbol=symbols(table.index), reason=reasons)
    return BenchmarkTables(genes=genes, gene_tests=tests)


def _tests(embedding: Competitor, study: Study) -> Iterator[tuple[GeneTest, PermutationTest | None, list[str]]]:
    """One at a time, since each holds a decomposition of every fold."""
    patients, name = study.patients("", embedding.values), embedding.features
    reason = refusal(folds := study.folds[patients].to_numpy())
    test = None if reason else PermutationTest(embedding.fit(patients, folds))
    yield GeneTest(name, "plain", None, len(patients), reason=reason), test, patients
    for gate, controls in gates_of("", embedding.values, study):
        patients, reason = controls.patients, controls.refusal
        test = None if reason else controls.test([embedding], [study.folds[patients].to_numpy()])
        yield (
            GeneTest(name, GATE_TESTS[gate], ", ".join(controls.families), len(patients), reason=reason),
            test,
            patients,
        )
    patients = study.patients("", embedding.values, study.sites)
    if study.sites[patients].nunique() >= MIN_SITES and not refusal(folds := site_folds(study, patients)):
        test = PermutationTest(embedding.fit(patients, folds), study.sites[patients].to_numpy(str))
        yield GeneTest(name, "unseen_sites", None, len(patients)), test, patients


def _scores(test: PermutationTest, values: pd.DataFrame, patients: list[str], study: Study) -> np.ndarray:
    matrix, rows = values.to_numpy(), values.index.get_indexer(patients)

    def block(start: int) -> np.ndarray:
        genes = matrix[rows, start : start + BLOCK]
        return test.normal_statistics(genes, np.random.default_rng([study.seed, start, 7]).random(genes.shape))

    with ThreadPoolExecutor(study.threads) as pool:
        return np.concatenate(list(pool.map(block, range(0, matrix.shape[1], BLOCK))))


def conclude_genes(tables: BenchmarkTables, pathways: Mapping[str, Sequence[str]]) -> BenchmarkTables:
    """Correct over genes and encoders, and count the predictable genes of each pathway."""
    genes, counted = tables.genes.copy(), []
    for test, suffix in GENE_TESTS.items():
        genes[f"q{suffix}"] = benjamini_hochberg(genes[f"p{suffix}"].to_numpy(float))
        by_encoder = genes.dropna(subset=f"q{suffix}").groupby("features")
        rows = [row for encoder, tested in by_encoder for row in _pathways(tested, encoder, test, pathways)]
        rates = benjamini_hochberg(np.array([row.p for row in rows]))
        counted += [replace(row, q=q) for row, q in zip(rows, rates, strict=True)]
    return replace(tables, genes=genes, gene_pathways=counted)


def _pathways(
    genes: pd.DataFrame, encoder: str, test: str, pathways: Mapping[str, Sequence[str]]
) -> Iterator[GenePathway]:
    """Are its genes predicted better than the others that were tested?

    The test is of ranks, since in a large cohort nearly every gene counts as predictable.
    """
    columns, scores = gene_columns(list(genes["gene"])), genes[f"rho{GENE_TESTS[test]}"].to_numpy()
    predictable = genes[f"q{GENE_TESTS[test]}"].to_numpy() <= FDR
    for name, members in pathways.items():
        rows = sorted({at for gene in members for at in columns.get(gene.upper(), ())})
        if SMALLEST_PATHWAY <= len(rows) < len(genes):
            p = scipy.stats.mannwhitneyu(
                scores[rows], np.delete(scores, rows), alternative="greater", method="asymptotic"
            ).pvalue
            hits, expected = int(predictable[rows].sum()), len(rows) * predictable.mean()
            yield GenePathway(name, encoder, test, len(rows), hits, expected, np.median(scores[rows]), p)


def evaluate_genes(
    path: Path, predicted: pd.DataFrame, expression: pd.DataFrame, means: Sequence[Path] = ()
) -> pd.DataFrame:
    """Among the patients of the `means` whom the models at `path` were not fitted on. p is Student's, one-sided."""
    fitted = GENE_MODELS.stamp(path, GeneModelsStamp)
    new = predicted.index.difference(recognised(fitted.patients, means))
    measured, _ = usable_genes(expression, list(expression), new)
    columns = gene_columns(list(measured)) if len(measured) >= MIN_PATIENTS else {}
    rows = pd.DataFrame({"gene": list(predicted), "symbol": symbols(predicted)}, dtype=object)
    places = [columns.get(gene.upper()) or columns.get(symbol.upper()) for gene, symbol in rows.to_numpy()]
    rows = rows.assign(
        features=fitted.features, n=np.nan, rho=np.nan, p=np.nan, reason=pd.Series(NOT_MEASURED, rows.index, object)
    )
    if matched := {at: place[0] for at, place in enumerate(places) if place}:
        ours, theirs = (
            predicted.loc[measured.index].to_numpy()[:, list(matched)],
            measured.to_numpy()[:, list(matched.values())],
        )
        scores, freedom = spearman(ours, theirs), len(measured) - 2
        p = scipy.stats.t.sf(scores * np.sqrt(freedom / (1 - scores**2).clip(1e-12)), freedom)
        for name, values in {"n": len(measured), "rho": scores, "p": p, "reason": None}.items():
            rows.loc[list(matched), name] = values
    return rows
