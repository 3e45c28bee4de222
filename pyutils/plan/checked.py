"""What the check of the user's tables is told, and what it tells the plan."""

from dataclasses import dataclass, field

from pyutils.cohort.options import SlideOptions, TableOptions, TargetOptions
from pyutils.encoders.recipe import Encoder
from pyutils.plan.analyses import CheckResult, CheckSettings
from pyutils.plan.places import Asked
from pyutils.readers.concepts import ConceptRow
from pyutils.readers.samplesheet import SlideRow


@dataclass(frozen=True)
class CheckJob:
    """Only what the check reads, so that no other parameter has the tables checked again."""

    tables: TableOptions
    slides: SlideOptions
    targets: TargetOptions
    encoders: str
    slide_encoders: str
    allow_remote_code: bool
    splits: bool  # whether --fold_file need not test each patient once
    analyses: list[CheckSettings]
    paths: dict[str, str]  # by the table's name, in the order in which they are staged
    listed: list[str]  # those of them that list files which the check reads too, in the same order


@dataclass
class CheckedTables:
    problems: list[str]
    warnings: list[str]
    notes: list[str]  # for the log
    rows: list[SlideRow]
    embedded: list[str]  # the encoders that came as tables of embeddings
    encoders: list[Encoder]
    slide_encoders: list[Encoder]
    models: list[Encoder]  # whose weights are needed: to encode slides, or examples and texts
    targets: list[str]
    expression_scale: str | None
    digests: dict[str, dict[str, str]]  # each table's `file` and `sha256`
    images: dict[str, list[ConceptRow]]  # the rows that name an example, by their table
    analyses: list[CheckResult]
    paths: list[Asked] = field(default_factory=list)  # for the workflow to look at

    @property
    def rows_with_files(self) -> list[SlideRow]:
        return [row for row in self.rows if row.encoder not in self.embedded]
