"""The slide encoders that `--slide_encoders` knows. To add one, add a record.

A record names the tile encoder that it is `over`, and the tiles that its makers used. Its `library` is a key of
`slide_networks.NETWORKS`.
"""

import re
from dataclasses import replace
from functools import partial

from pyutils.encoders.catalogue import NO_DERIVATIVES
from pyutils.encoders.recipe import Encoder
from pyutils.task.errors import InputError

_gated = partial(Encoder, gated=True, licence=NO_DERIVATIVES)

SLIDE_ENCODERS = (
    _gated(
        "titan",
        "remote",
        "MahmoodLab/TITAN",
        over="conch_v1_5",
        tile_px=512,
        width=768,
        remote_code=True,
        arguments={"part": "vision_encoder", "call": "encode_slide_from_patch_features", "positions": True},
        paper="https://arxiv.org/abs/2411.19666",
    ),
    _gated(
        "prism",
        "remote",
        "paige-ai/Prism",
        over="virchow",
        tile_px=224,
        width=1280,
        remote_code=True,
        arguments={"part": "image_resampler", "call": "slide_representations", "result": "image_embedding"},
        paper="https://arxiv.org/abs/2405.10254",
    ),
    _gated(
        "gigapath_slide",
        "longnet",
        "prov-gigapath/prov-gigapath",
        over="prov_gigapath",
        tile_px=256,
        crop_px=224,
        width=768,
        file="slide_encoder.pth",
        arguments={"positions": True},
        licence="Apache-2.0, with conditions of use",
        paper="https://doi.org/10.1038/s41586-024-07441-w",
    ),
    Encoder(
        "chief_slide",
        "gated_attention",
        None,
        over="chief",
        tile_px=256,
        tile_mpp=1.0,
        width=768,
        file="CHIEF_pretraining.pth",
        arguments={"layer": "attention_net.0", "gate": "attention_net.3", "pools": "tiles"},
        licence="AGPL-3.0, for non-commercial academic use",
        pretrained_on_tcga=True,
        paper="https://doi.org/10.1038/s41586-024-07894-z",
    ),
    _gated(
        "feather",
        "gated_attention",
        "MahmoodLab/abmil.base.conch_v15.pc108-24k",
        over="conch_v1_5",
        tile_px=512,
        width=512,
        arguments={"layer": "model.patch_embed.0", "gate": "model.global_attn", "pools": "layer"},
        paper="https://arxiv.org/abs/2506.09022",
    ),
    Encoder(
        "madeleine",
        "madeleine",
        "MahmoodLab/madeleine",
        over="conch",
        tile_px=256,
        tile_mpp=1.0,
        width=512,
        file="model.pt",
        licence=NO_DERIVATIVES,
        paper="https://arxiv.org/abs/2408.02859",
    ),
)
SLIDE_CATALOGUE = {encoder.name: encoder for encoder in SLIDE_ENCODERS}
SPEC = re.compile(r"(?P<name>[^=@]*)(@(?P<revision>.*)|=(?P<local>.*))?", re.DOTALL)


def parse_slide_encoders(text: str, *, allow_remote_code: bool) -> list[Encoder]:
    """Read `--slide_encoders`: a comma-separated list of `name`, `name@commit` or `name=path`."""
    encoders, problems = {}, []
    for spec in filter(None, map(SPEC.fullmatch, filter(None, map(str.strip, text.split(","))))):
        if (name := spec["name"]) not in SLIDE_CATALOGUE:
            problems.append(f"--slide_encoders: '{name}' is unknown. Choose from {', '.join(SLIDE_CATALOGUE)}.")
            continue
        encoder = replace(SLIDE_CATALOGUE[name], revision=spec["revision"] or "main", local=spec["local"] or None)
        pinned = encoder.local or re.fullmatch("[0-9a-f]{40}", encoder.revision)
        if encoder.remote_code and not (pinned and allow_remote_code):
            problems.append(
                f"--slide_encoders: {name} runs its makers' Python code. Read it at https://huggingface.co/"
                f"{encoder.source}, give that commit in full as {name}@<40 characters>, and set --allow_remote_code."
            )
        encoders[name] = encoder
    if problems:
        raise InputError(*problems)
    return [encoders[name] for name in sorted(encoders)]
