"""From every slide's vector to the patients' embeddings, with the checks that need the whole cohort."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pyutils.pooling.distribution import read_distribution, shift_messages, training_sites
from pyutils.pooling.duplicate_slides import duplicate_messages, find_duplicates
from pyutils.pooling.mixed_encoders import mixed_encoder_messages
from pyutils.pooling.patients import check_same_recipe, common_recipe, pool_patients, usable_table
from pyutils.pooling.reduced import read_reduced
from pyutils.pooling.settings import PoolingJob
from pyutils.store.recognition import identities
from pyutils.tables.features import Recipe
from pyutils.tables.parquet import stamp_of
from pyutils.tables.results import REPRESENTATION, STATUS, PatientEmbedding, RepresentationStamp, StatusStamp
from pyutils.task.errors import InputError, Messages


def run_pooling(
    job: PoolingJob, reduced: Sequence[Path], status: Path, training: Sequence[Path], out: Path
) -> Messages:
    """Write the representation from each batch's `reduced` rows.

    Under --apply, `training` has the saved run's embeddings or their distribution, and its patients.
    """
    usable, messages = usable_table(status), Messages()
    slides, patient_of = read_reduced(reduced, usable.index), usable["patient_id"].to_dict()
    stamp = RepresentationStamp(
        features=job.encoder,
        pooling=job.pooling,
        seed=job.seed,
        simulated=STATUS.stamp(status, StatusStamp).simulated,
        recipe=common_recipe(slides.recipes),
    )
    vectors = {slide: vector for slide, vector in slides.vectors.items() if vector is not None}
    if len(vectors) < len(slides.vectors):
        REPRESENTATION.write(out, [], {**stamp, "skipped": "it needs tile positions, and these features have none"})
        return messages
    patients, pooled = pool_patients(vectors, patient_of)
    recognised = identities(vectors, patient_of, training) if job.checked else None
    if job.checked:
        pairs = find_duplicates(vectors, patient_of)
        messages += duplicate_messages(pairs, patient_of, encoder=job.encoder)
        stamp["twins"] = [[patient_of[pair.first], patient_of[pair.second]] for pair in pairs]
        # Features that were made here record their weights, which common_recipe has compared.
        if not stamp["recipe"].get("weights_sha256"):
            site_of = {slide: site if pd.notna(site) else None for slide, site in usable["site"].items()}
            messages += mixed_encoder_messages(vectors, site_of, encoder=job.encoder, allowed=job.allow_mixed)
        if (reliability := slides.reliability) is not None:
            stamp["sample_reliability"] = reliability
            messages.warnings.append(
                f"{job.encoder} has only a sample of each slide's tiles (--stable_mean). The split-half reliability of "
                f"the slides' means is {reliability:.3f}; with all tiles it would be 1."
            )
        if training and patients:
            messages += _against_training(job, pd.DataFrame(pooled, patients), usable, stamp["recipe"], training)
    rows = [PatientEmbedding(patient, None, vector) for patient, vector in zip(patients, pooled, strict=True)]
    REPRESENTATION.write(out, rows, {**stamp, **(recognised or {})})
    return messages


def _against_training(
    job: PoolingJob, embeddings: pd.DataFrame, usable: pd.DataFrame, recipe: Recipe, training: Sequence[Path]
) -> Messages:
    (features,) = (path for path in training if path.stem != "patients")
    try:
        check_same_recipe(job.encoder, stamp_of(features)["recipe"], recipe)
    except InputError as error:
        return Messages(error.problems)
    return shift_messages(
        read_distribution(features),
        embeddings,
        usable.groupby("patient_id")["site"].first(),
        known_sites=training_sites(training),
        encoder=job.encoder,
        allowed=job.allow_mixed,
    )
