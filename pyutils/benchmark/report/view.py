"""The benchmark's results by target, as the page has them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from pyutils.benchmark.report.genes import Genes
from pyutils.benchmark.tables import BenchmarkTables, Comparison, Score
from pyutils.display.drawing import Drawn
from pyutils.slides.accuracy import Accuracy
from pyutils.tables.families import FAMILIES, GATES, KNOWN, Gate
from pyutils.verdict.rule import ALPHA, Outcome
from pyutils.verdict.scores import Measures
from pyutils.verdict.tables import CalibrationScore, ModelScore, VerdictRow
from pyutils.verdict.wording import WORDS, control_names, standing, target_name

# A fall in `standing` is called large if it is this much, or half of this and also a fifth.
LARGE_FALL = 0.1


class Source(Enum):
    """Where the predictions come from, as the subject of a sentence."""

    FITTED = "The slides"
    SAVED = "The saved models"
    GIVEN = "The audited models"


class Fate(Enum):
    """Of a saved model in a second cohort, in the words that lead its list."""

    HELD = "Held"
    WEAKER = "Held, but clearly weaker"
    CONFOUNDED = "Predicted, but here that may be only the hospital or technique"
    FELL = "Fell"
    UNCONFIRMED = "Not confirmed, though these patients are too few to rule out the training score"
    ONLY_HERE = "Predicted here but not in training, so in need of a third cohort"
    NEITHER = "Predicted in neither cohort"


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    title: str
    rank: int = 0
    tables: BenchmarkTables  # its rows. Those that are about a model are of the verdict's
    verdict: VerdictRow | None
    training: VerdictRow | None  # of a saved model, in the cohort that it was fitted on
    score: ModelScore | Score | None  # the verdict's model's, or else the best control's
    unseen: Measures | None  # with whole hospitals held out
    rival: Score | None  # the strongest control
    summary: str = ""
    leads: bool = False  # whether the page opens with its summary, beside the figure of its `carriers`
    carriers: Drawn | None = None
    figures: Sequence[Drawn] = ()

    @property
    def measures(self) -> Measures | None:
        return self.score.measures if self.score else None

    @property
    def predicted(self) -> bool:
        return self.verdict.predicted if self.verdict else is_significant(self.score)

    @property
    def words(self) -> str:
        if self.verdict:
            is_local = self.verdict.lead_is_lost and self.verdict.verdict == Outcome.BEYOND_CONTROLS
            return WORDS[self.verdict.verdict] + ", in these hospitals" * bool(is_local)
        if self.score:
            return FAMILIES[self.score.features].words
        return "Not evaluated" if self.tables.applied_scores else "Not scored"

    @property
    def training_words(self) -> str:
        return WORDS[self.training.verdict] if self.training else ""

    @property
    def rival_name(self) -> str | None:
        return FAMILIES[self.rival.features].words if self.rival else None

    @property
    def known_names(self) -> list[str]:
        return control_names([KNOWN], self.tables.known[0].known) if self.tables.known else []

    @property
    def measured(self) -> bool:
        """Whether tissues or cells are among its carriers."""
        return any(row.family in GATES[Gate.COMPOSITION] for row in self.tables.carriers)

    @property
    def falls_elsewhere(self) -> bool:
        return bool(self.predicted and self.measures and self.unseen and _falls(self.measures, self.unseen))

    @property
    def calibration_faults(self) -> dict[str, list[str]]:
        """By class, how its probabilities are clearly wrong."""
        return {row.class_ or "an event": faults for row in self.tables.calibration if (faults := _faults(row))}

    @property
    def holds(self) -> bool:
        return self.fate in (Fate.HELD, Fate.WEAKER)

    @property
    def fate(self) -> Fate | None:
        if not (self.verdict and self.measures and self.training and (before := self.training.measures)):
            return None
        if self.verdict.verdict in (Outcome.CONFOUNDED, Outcome.UNTESTABLE):
            return Fate.CONFOUNDED
        # Earlier releases saved no `predicted`.
        if self.training.predicted is False or self.training.verdict == Outcome.NO_SIGNAL:
            return Fate.ONLY_HERE if self.predicted else Fate.NEITHER
        is_lower = self.measures.main.high < before.main.value
        if self.predicted:
            return Fate.WEAKER if is_lower and _falls(before, self.measures) else Fate.HELD
        return Fate.FELL if is_lower else Fate.UNCONFIRMED


@dataclass(frozen=True)
class ControlColumns:
    family: str
    source: str
    names: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    tables: BenchmarkTables
    source: Source
    targets: Sequence[Target]  # the best first
    genes: Sequence[Genes]
    controls: Sequence[ControlColumns]
    accuracy: Sequence[Accuracy]
    further_permutations: int
    tally: str
    most_ranked: int
    most_gated: int
    fates: Sequence[Fate] = tuple(Fate)
    gates: Drawn | None
    ranking: Drawn | None
    unshown: Sequence[Drawn]  # the charts of targets that are too far down for the page

    @property
    def applied(self) -> bool:
        return self.source is Source.SAVED

    @property
    def audited(self) -> bool:
        return self.source is Source.GIVEN

    @property
    def encoders(self) -> list[str]:
        return sorted({row.features for row in self.tables.scores if row.role == "primary"})

    @property
    def attention(self) -> list[Comparison]:
        """ABMIL against the mean of the tiles."""
        return self._comparisons_of("abmil")

    @property
    def over_plain_ridge(self) -> list[Comparison]:
        return self._comparisons_of("taught", "averaged")

    @property
    def encoder_pairs(self) -> list[Comparison]:
        encoders = set(self.encoders)
        return [row for row in self.tables.comparisons if {row.features, row.against} <= encoders]

    @property
    def taught(self) -> list[str]:
        """The targets whose models learned from RNA too."""
        return [target.title for target in self.targets if any(row.taught for row in target.tables.verdicts)]

    def _comparisons_of(self, *models: str) -> list[Comparison]:
        cells = {(row.target, row.features) for row in self.tables.scores if row.cell.model in models}
        return [row for row in self.tables.comparisons if (row.target, row.features) in cells]

    def led_by(self, name: str, figure: Drawn) -> "Benchmark":
        """With that figure beside the summary of that target, whose own moves to its other figures."""

        def led(target: Target) -> Target:
            return replace(target, carriers=figure, figures=list(filter(None, [target.carriers, *target.figures])))

        return replace(self, targets=[led(target) if target.name == name else target for target in self.targets])


def is_significant(score: ModelScore | Score | None) -> bool:
    return bool(score and score.test and score.test.p_holm <= ALPHA)


def ranked_targets(tables: BenchmarkTables) -> list[Target]:
    rows = tables.by("target").items()
    targets = [_target(name, part) for name, part in rows if part.scores or part.verdicts or part.applied_scores]
    targets.sort(key=lambda target: (standing(target.measures), target.name))
    titles = [target.title for target in targets]
    # Two targets that would be called the same keep the names of their columns.
    return [
        replace(target, rank=rank, title=target.title if titles.count(target.title) == 1 else target.name)
        for rank, target in enumerate(targets, 1)
    ]


def _target(name: str, tables: BenchmarkTables) -> Target:
    verdict, training = next(iter(tables.verdicts), None), next(iter(tables.training_verdicts), None)
    controls = {row.features: row for row in tables.scores if (row.role, row.cell.split) == ("control", "patient")}
    by_split = {row.split: row for row in tables.model_scores if row.measures}
    score: ModelScore | Score | None = by_split.get("patient")
    if verdict:
        # GECKO's embeddings have rows in these too.
        of_all = BenchmarkTables(adjusted=tables.adjusted, known=tables.known, strata=tables.strata)
        model = of_all.by("features")[verdict.features]
        tables = replace(tables, adjusted=model.adjusted, known=model.known, strata=model.strata)
    else:
        scored = (row for row in controls.values() if row.measures and row.features != "intercept")
        score = min(scored, key=lambda row: standing(row.measures), default=None)
    return Target(
        name=name,
        title=target_name(name, score.kind if score else None),
        tables=tables,
        verdict=verdict,
        training=training,
        score=score,
        unseen=by_split["site"].measures if "site" in by_split else None,
        rival=controls.get(verdict.strongest_control or "") if verdict else None,
    )


def _faults(score: CalibrationScore) -> list[str]:
    faults = {
        "too high": score.intercept and score.intercept.high < 0,
        "too low": score.intercept and score.intercept.low > 0,
        "too extreme": score.slope and score.slope.high < 1,
        "too cautious": score.slope and score.slope.low > 1,
    }
    return [fault for fault, is_clear in faults.items() if is_clear]


def _falls(before: Measures, after: Measures) -> bool:
    fall = after.standing - before.standing
    return fall >= LARGE_FALL or fall >= max(LARGE_FALL / 2, -before.standing / 5)
