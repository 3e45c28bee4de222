"""What the check of the user's tables is told, and what it tells the plan."""

from dataclasses import dataclass, field

from pyutils.atlas.settings import Columns
from pyutils.cohort.options import SlideOptions, TableOptions, TargetOptions
from pyutils.encoders.recipe import Encoder
from pyutils.gecko.settings import Choices
from pyutils.plan.gecko import GeckoFindings
from pyutils.plan.places import Asked
from pyutils.plan.tissues import TissueFindings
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
    atlas: Columns | None
    min_chart: int  # 0 unless the atlas was asked for by name. Only then is a small cohort a problem
    gecko: Choices | None
    paths: dict[str, str] = field(default_factory=dict)  # by the table's name, in the order in which they are staged


@dataclass
class Findings:
    problems: list[str]
    warnings: list[str]
    rows: list[SlideRow]
    embedded: str | None  # the encoder's name, if --input is one table of embeddings
    encoders: list[Encoder]
    slide_encoders: list[Encoder]
    targets: list[str]
    expression_scale: str | None
    digests: dict[str, dict[str, str]]  # each table's `file` and `sha256`
    gecko: GeckoFindings | None
    tissues: TissueFindings | None = None
    paths: list[Asked] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the log
