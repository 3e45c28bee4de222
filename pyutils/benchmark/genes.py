"""Every gene as a target. Their normal scores are the same numbers in other orders, so one null serves them all."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from pyutils.benchmark.given import Given, gates_of
from pyutils.benchmark.harness import MIN_SITES, Competitor, refusal, site_folds
from pyutils.benchmark.questions import Question
from pyutils.benchmark.study import Study
from pyutils.benchmark.tables import GENE_TESTS, Findings, findings
from pyutils.cohort.genes import symbols, variable_genes, with_expression
from pyutils.cohort.targets import gene_columns
from pyutils.stats.multiplicity import benjamini_hochberg
from pyutils.stats.permutation import BLOCK, EQUAL
from pyutils.tables.families import GATES
from pyutils.tables.parquet import Row

GATE_TESTS = dict(zip(GATES, list(GENE_TESTS)[1:], strict=True))
FEWEST_DRAWS, FDR, SMALLEST_PATHWAY = 20_000, 0.05, 5


def usable_genes(
    expression: pd.DataFrame, genes: Sequence[str], patients: pd.Index
) -> tuple[pd.DataFrame, dict[str, str]]:
    """`(patients, genes)` with no gap, for those who have expression, and why each other gene is left out."""
    known = patients.intersection(with_expression(expression)).sort_values()
    if known.empty:
        return pd.DataFrame(), dict.fromkeys(genes, "no patient has both these features and expression")
    wanted = expression.columns.isin(genes)
    own = expression if wanted.all() else expression.loc[:, wanted]
    values, excluded = variable_genes(own, known, limit=len(genes), scope="genes")
    return values.T, {row.id: row.reason for row in excluded if row.id not in values.index}


def score_genes(embedding: Competitor, study: Study, values: pd.DataFrame, left_out: Mapping[str, str]) -> Findings:
    """`genes` and `gene_tests`, from what `usable_genes` gives. `conclude_genes` adds the false discovery rates."""
    study = replace(
        study, targets=pd.DataFrame({"": 0.0}, values.index), permutations=max(study.permutations, FEWEST_DRAWS)
    )
    study = study.knowing("")
    table, found = pd.DataFrame(index=values.columns), findings()
    for test, row, question, patients in _questions(embedding, study):
        found["gene_tests"].append(row | {"features": embedding.features, "test": test, "n": len(patients)})
        if question is None or values.columns.empty:
            continue
        scores = _scores(question, values, patients, study)
        if test not in GENE_TESTS:
            table[f"rho_{test}"] = scores
            continue
        null = np.sort(np.concatenate(list(question.normal_null(len(patients), study))).ravel())
        hits = len(null) - np.searchsorted(null, scores - EQUAL)
        table[f"rho{GENE_TESTS[test]}"], table[f"p{GENE_TESTS[test]}"] = scores, (1 + hits) / (1 + len(null))
        found["gene_tests"][-1]["permutations"] = len(null)
    rows = table.to_dict("index") | {gene: {"reason": reason} for gene, reason in left_out.items()}
    found["genes"] = [
        row | {"gene": gene, "symbol": symbol, "features": embedding.features}
        for (gene, row), symbol in zip(rows.items(), symbols(rows), strict=True)
    ]
    return found


def _questions(embedding: Competitor, study: Study) -> Iterator[tuple[str, Row, Question | None, list[str]]]:
    """One at a time, since each holds a decomposition of every fold."""
    patients = study.patients("", embedding.values)
    folds = study.folds[patients].to_numpy()
    reason = refusal(folds)
    yield "plain", {"reason": reason}, None if reason else Question(embedding.fit(patients, folds)), patients
    for gate, families, patients in gates_of("", embedding.values, study):
        given = Given(study, families, patients)
        question = None if given.refusal else given.question([embedding], draws=1)
        yield GATE_TESTS[gate], {"given": ", ".join(families), "reason": given.refusal}, question, patients
    patients = study.patients("", embedding.values, study.sites)
    if study.sites[patients].nunique() >= MIN_SITES and not refusal(folds := site_folds(study, patients)):
        yield (
            "unseen_sites",
            {},
            Question(embedding.fit(patients, folds), study.sites[patients].to_numpy(str)),
            patients,
        )


def _scores(question: Question, values: pd.DataFrame, patients: list[str], study: Study) -> np.ndarray:
    matrix, rows = values.to_numpy(), values.index.get_indexer(patients)

    def block(start: int) -> np.ndarray:
        own = matrix[rows, start : start + BLOCK]
        return question.normal_statistics(own, np.random.default_rng([study.seed, start, 7]).random(own.shape))

    with ThreadPoolExecutor(study.threads) as pool:
        return np.concatenate(list(pool.map(block, range(0, matrix.shape[1], BLOCK))))


def add_fdr(rows: list[Row], suffix: str = "") -> None:
    """Benjamini and Hochberg's `q` for each row's `p`, over all of them."""
    for row, q in zip(rows, benjamini_hochberg(np.array([row.get(f"p{suffix}") for row in rows], float)), strict=True):
        row[f"q{suffix}"] = None if np.isnan(q) else float(q)


def conclude_genes(found: Findings, pathways: Mapping[str, Sequence[str]]) -> None:
    """Correct over genes and encoders, and count the predictable genes of each pathway."""
    for test, suffix in GENE_TESTS.items():
        add_fdr(found["genes"], suffix)
        tested = defaultdict(list)
        for row in found["genes"]:
            if row[f"q{suffix}"] is not None:
                tested[row["features"]].append(row)
        rows = [
            row | {"features": features, "test": test}
            for features, genes in tested.items()
            for row in _pathways(genes, suffix, pathways)
        ]
        add_fdr(rows)
        found["gene_pathways"] += rows


def _pathways(genes: list[Row], suffix: str, pathways: Mapping[str, Sequence[str]]) -> Iterator[Row]:
    """Are its genes predicted better than the others that were tested?

    The test is of ranks, since in a large cohort nearly every gene counts as predictable.
    """
    columns = gene_columns([row["gene"] for row in genes])
    scores, q = np.array([[row[f"rho{suffix}"], row[f"q{suffix}"]] for row in genes]).T
    predictable = q <= FDR
    for name, members in pathways.items():
        own = sorted({at for gene in members for at in columns.get(gene.upper(), ())})
        if SMALLEST_PATHWAY <= len(own) < len(genes):
            yield {
                "pathway": name,
                "genes": len(own),
                "predictable": int(predictable[own].sum()),
                "expected": len(own) * predictable.mean(),
                "median_rho": np.median(scores[own]),
                "p": mannwhitneyu(
                    scores[own], np.delete(scores, own), alternative="greater", method="asymptotic"
                ).pvalue,
            }
