"""The analyses' sections, in the order of the page."""

from typing import Any

from pyutils.atlas.report.section import SECTION as ATLAS
from pyutils.benchmark.report.section import SECTION as BENCHMARK
from pyutils.display.section import Section
from pyutils.gecko.report.section import SECTION as GECKO
from pyutils.spatial.report.section import SECTION as SPATIAL
from pyutils.tissues.report.section import SECTION as TISSUES

SECTIONS: tuple[Section[Any], ...] = (BENCHMARK, TISSUES, ATLAS, GECKO, SPATIAL)
