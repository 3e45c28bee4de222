"""From every slide's vector to the patients' embeddings, with the checks that need the whole cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pyutils.pooling.distribution import read_distribution, shift_messages, training_sites
from pyutils.pooling.duplicate_slides import duplicate_messages, find_duplicates
from pyutils.pooling.mixed_encoders import mixed_encoder_messages
from pyutils.pooling.patients import check_same_recipe, common_recipe, pool_patients, usable_table
from pyutils.pooling.reduced import Reduced, read_reduced
from pyutils.pooling.settings import PoolingJob
from pyutils.store.recognition import identities
from pyutils.tables.parquet import Row, stamp_of
from pyutils.tables.results import REPRESENTATION, STATUS
from pyutils.task.errors import InputError, Messages


@dataclass(frozen=True)
class Checks:
    allow_mixed: bool = False
    training: Sequence[Path] = ()  # under --apply, the saved run's embeddings or their distribution, and its patients


def run_pooling(
    job: PoolingJob, reduced: Sequence[Path], status: Path, training: Sequence[Path], out: Path
) -> Messages:
    """`reduced` has each batch's rows, and `training` is as in `Checks`."""
    usable = usable_table(status)
    simulated = STATUS.provenance(status)["simulated"]
    about = {"features": job.encoder, "pooling": job.pooling, "seed": job.seed, "simulated": simulated}
    checks = Checks(job.allow_mixed, training) if job.checked else None
    return pool_cohort(read_reduced(reduced, usable.index), usable, about, checks, out)


def pool_cohort(slides: Reduced, usable: pd.DataFrame, about: Row, checks: Checks | None, out: Path) -> Messages:
    """Write the representation. `usable` has the `patient_id` and `site` of each slide that did not fail."""
    about, messages = about | {"recipe": common_recipe(slides.recipes)}, Messages()
    vectors = {slide: vector for slide, vector in slides.vectors.items() if vector is not None}
    if len(vectors) < len(slides.vectors):
        REPRESENTATION.write(out, [], about | {"skipped": "it needs tile positions, and these features have none"})
        return messages
    patient_of, name = usable["patient_id"].to_dict(), about["features"]
    patients, pooled = pool_patients(vectors, patient_of)
    if checks:
        about |= identities(vectors, patient_of, checks.training)
        pairs = find_duplicates(vectors, patient_of)
        messages += duplicate_messages(pairs, patient_of, encoder=name)
        about["twins"] = [[patient_of[pair.first], patient_of[pair.second]] for pair in pairs]
        # Features that were made here record their weights, which common_recipe has compared.
        if not about["recipe"].get("weights_sha256"):
            site_of = {slide: site if pd.notna(site) else None for slide, site in usable["site"].items()}
            messages += mixed_encoder_messages(vectors, site_of, encoder=name, allowed=checks.allow_mixed)
        if (reliability := slides.reliability) is not None:
            about["sample_reliability"] = reliability
            messages.warnings.append(
                f"{name} has only a sample of each slide's tiles (--stable_mean). The split-half reliability of the "
                f"slides' means is {reliability:.3f}; with all tiles it would be 1."
            )
        if checks.training and patients:
            messages += _against_training(pd.DataFrame(pooled, patients), usable, about, checks)
    REPRESENTATION.write(
        out, {"patient_id": patients, "fold": [None] * len(patients), "embedding": list(pooled)}, about
    )
    return messages


def _against_training(embeddings: pd.DataFrame, usable: pd.DataFrame, about: Row, checks: Checks) -> Messages:
    (features,) = (path for path in checks.training if path.stem != "patients")
    try:
        check_same_recipe(about["features"], stamp_of(features)["recipe"], about["recipe"])
    except InputError as error:
        return Messages(error.problems)
    return shift_messages(
        read_distribution(features),
        embeddings,
        usable.groupby("patient_id")["site"].first(),
        known_sites=training_sites(checks.training),
        encoder=about["features"],
        allowed=checks.allow_mixed,
    )
