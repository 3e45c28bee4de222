"""Read each chart's prototype tiles from their slides, with the encoder's attention rollout."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from PIL import Image

from pyutils.atlas.prototypes import Central, central_tile
from pyutils.atlas.tables import PROTOTYPES
from pyutils.encoders.networks import load_network
from pyutils.encoders.recipe import Encoder
from pyutils.encoders.rollout import attention_rollout
from pyutils.pooling.patients import usable_features
from pyutils.slides.album import albums_of
from pyutils.slides.cutting import cut_tiles
from pyutils.tables.features import FEATURES
from pyutils.task.errors import SlideError


def cut_prototypes(
    central: Sequence[Central],
    slides: Mapping[str, Path],
    encoder: Encoder,
    weights: Path,
    *,
    features: Path,
    status: Path,
    out: Path,
    threads: int,
) -> None:
    torch.set_num_threads(threads)
    network, (files, patient_of) = load_network(encoder, weights), usable_features(features, status)
    rows = [asdict(patient) for patient in central]
    out.mkdir(parents=True)
    for row in rows:
        row |= central_tile({slide: path for slide, path in files.items() if patient_of[slide] == row["patient_id"]})
        try:
            about = FEATURES.provenance(files[row["slide_id"]])
            (tile,) = cut_tiles(slides[row["slide_id"]], [(row["x"], row["y"])], about)
        except SlideError as error:
            row["reason"] = str(error)
            continue
        row["picture"] = f"{row['chart']}-{row['rank']}.jpg"
        Image.fromarray(tile).save(out / row["picture"], quality=90)
        if albums_of(slides[row["slide_id"]]):
            row["reason"] = "There is no rollout, because the slide was fetched and only small pictures of it are kept."
        elif (rollout := attention_rollout(network, encoder, tile)) is None:
            row["reason"] = "There is no rollout, because the encoder is not a plain vision transformer."
        else:
            row["rollout"] = rollout.ravel()
    PROTOTYPES.write(out / "prototypes.parquet", rows, {"features": encoder.name})
