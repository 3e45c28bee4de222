"""What a finished run offers a new cohort through --apply."""

from dataclasses import dataclass, field

from pyutils.run.parameters import Parameters


@dataclass
class Saved:
    """Where the files are that a finished run offers a new cohort."""

    weights: dict[str, str | None] = field(default_factory=dict)  # their digest by encoder, or None if it was imported
    training: dict[str, list[str]] = field(default_factory=dict)  # by encoder, what describes the training patients
    models: list[str] = field(default_factory=list)
    gene_models: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)  # of tissue, by encoder
    atlases: dict[str, list[str]] = field(default_factory=dict)  # by encoder
    checkpoints: dict[str, str] = field(default_factory=dict)  # by method
    cohort: list[str] = field(default_factory=list)  # what describes the training cohort in Table 1


@dataclass(frozen=True)
class FinishedRun:
    folder: str
    files: frozenset[str]  # below it
    parameters: Parameters
    weights: dict[str, str | None]

    def find(self, *names: str) -> list[str]:
        """Where these files are, or nothing unless all are there."""
        return [f"{self.folder}/{name}" for name in names] if self.files.issuperset(names) else []

    def cohort_files(self) -> list[str]:
        """Its Table 1, or else what an earlier release has to make one from."""
        names = [f"cohort/{name}.parquet" for name in ("patients", "targets", "known", "survival_covariates")]
        names += [f"representations/{encoder}/distribution.parquet" for encoder in self.weights]
        return self.find("cohort/table_one.parquet") or [file for name in names for file in self.find(name)]

    def training_files(self) -> dict[str, list[str]]:
        """By encoder, the file that describes the training patients' features, and any that has their hospitals."""
        return {
            encoder: files + self.find("cohort/patients.parquet")
            for encoder in self.weights
            for name in ("mean", "distribution")
            if (files := self.find(f"representations/{encoder}/{name}.parquet"))
        }
