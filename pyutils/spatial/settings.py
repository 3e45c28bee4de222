"""What the comparison with spatial RNA is told."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    hold_out: str  # `fold` or `site`
    gene_share: float
    components: int | None
    encoding: str  # of the tables that are not Unicode
