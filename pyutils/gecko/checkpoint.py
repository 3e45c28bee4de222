"""A method's model, with all that it takes to use it on new slides."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from pyutils.gecko.concepts import Concepts, Prior
from pyutils.gecko.settings import Choice, Settings
from pyutils.store.upgrades import gecko_choice, gecko_settings
from pyutils.tables.arrays import read_arrays, write_arrays
from pyutils.tables.features import Recipe

CHECKPOINT = "gecko_checkpoint"
DESCRIBED = ("method", "encoders", "recipes", "patients", "examples", "genes")


@dataclass(frozen=True)
class Probe:
    """Logits in the embedding's own units. A class that it never saw has an intercept of −∞."""

    weights: np.ndarray  # (classes, dimensions)
    intercepts: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(values @ self.weights.T + self.intercepts, axis=1))


@dataclass(frozen=True)
class Checkpoint:
    """It starts with only the concepts, and each step adds what it learns."""

    prior: Prior
    encoders: list[str] = field(default_factory=list)  # the concept encoder, then the deep one
    patients: list[str] = field(default_factory=list)  # who gave examples, or were trained on
    examples: int = 0  # the labels that its concepts' examples stand for
    method: str = ""
    settings: Settings = field(default_factory=Settings)
    recipes: list[Recipe] = field(default_factory=list)  # of the encoders
    weights: dict[str, np.ndarray] = field(default_factory=dict)  # PANTHER's are its prototypes
    genes: list[str] = field(default_factory=list)
    probes: dict[str, Probe] = field(default_factory=dict)  # fitted on all training labels, by embedding
    choice: Choice | None = None  # of the run that saved it


def save_checkpoint(model: Checkpoint, path: Path) -> None:
    concepts = vars(model.prior.concepts)
    parts = {"model": model.weights, "prior": vars(model.prior), "concepts": concepts}
    parts |= {f"probe.{name}": vars(probe) for name, probe in model.probes.items()}
    arrays = {
        f"{prefix}.{name}": value
        for prefix, part in parts.items()
        for name, value in part.items()
        if isinstance(value, np.ndarray)
    }
    stamp = {name: getattr(model, name) for name in DESCRIBED} | {
        "concepts": {name: value for name, value in concepts.items() if not isinstance(value, np.ndarray)},
        "settings": asdict(model.settings),
        "probes": list(model.probes),
        "choice": model.choice and asdict(model.choice),
    }
    write_arrays(path, CHECKPOINT, arrays, stamp)


def load_checkpoint(path: Path) -> Checkpoint:
    arrays, stamp = read_arrays(path, CHECKPOINT)
    return Checkpoint(
        weights=_under(arrays, "model."),
        prior=Prior(Concepts(**stamp["concepts"], **_under(arrays, "concepts.")), **_under(arrays, "prior.")),
        probes={name: Probe(**_under(arrays, f"probe.{name}.")) for name in stamp["probes"]},
        settings=Settings(**gecko_settings(stamp["settings"])),
        choice=Choice(**choice) if (choice := gecko_choice(stamp)) else None,
        **{name: stamp[name] for name in DESCRIBED},
    )


def _under(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
