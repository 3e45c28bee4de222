"""A trained model with all that it takes to use it on new slides."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyutils.gecko.concepts import Prior, stored_concepts, under
from pyutils.gecko.probes import Probe
from pyutils.gecko.settings import Choice, Settings
from pyutils.gecko.tables import CHECKPOINT
from pyutils.store.upgrades import gecko_choice, gecko_settings
from pyutils.tables.arrays import read_arrays, write_arrays

DESCRIBED = ("method", "encoders", "recipes", "patients", "examples", "genes")
PRIOR = ("centre", "directions", "low", "high")


@dataclass(frozen=True)
class Checkpoint:
    method: str
    weights: dict[str, np.ndarray]
    prior: Prior
    probes: dict[str, Probe]  # fitted on all training labels, by embedding
    settings: Settings
    encoders: list[str]  # the concept encoder, then the deep one
    recipes: list[dict[str, Any]]  # in that order
    patients: list[str]  # who were trained on, or gave examples
    examples: int  # the labels that its concepts' examples stand for
    genes: list[str]
    choice: Choice | None = None  # of the run that saved it, once that is made


def save_checkpoint(saved: Checkpoint, path: Path) -> None:
    arrays, concepts = saved.prior.concepts.stored()
    arrays |= {f"model.{name}": array for name, array in saved.weights.items()}
    arrays |= {f"prior.{name}": getattr(saved.prior, name) for name in PRIOR}
    arrays |= {f"probe.{name}.{part}": own for name, probe in saved.probes.items() for part, own in vars(probe).items()}
    about = {name: getattr(saved, name) for name in DESCRIBED} | {"choice": saved.choice and asdict(saved.choice)}
    write_arrays(
        path,
        CHECKPOINT,
        arrays,
        about | {"concepts": concepts, "settings": asdict(saved.settings), "probes": list(saved.probes)},
    )


def load_checkpoint(path: Path) -> Checkpoint:
    arrays, about = read_arrays(path, CHECKPOINT)
    return Checkpoint(
        weights=under(arrays, "model."),
        prior=Prior(stored_concepts(arrays, about), **under(arrays, "prior.")),
        probes={name: Probe(**under(arrays, f"probe.{name}.")) for name in about["probes"]},
        settings=Settings(**gecko_settings(about["settings"])),
        choice=Choice(**choice) if (choice := gecko_choice(about)) else None,
        **{name: about[name] for name in DESCRIBED},
    )
