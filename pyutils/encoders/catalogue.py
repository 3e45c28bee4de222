"""The encoders that `--encoders` knows by name. To add one, add a record."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypedDict

from pyutils.encoders.recipe import Encoder
from pyutils.tables.names import NAME_RULE, SAFE_NAME
from pyutils.task.errors import InputError


class Colours(TypedDict):
    mean: Sequence[float]
    std: Sequence[float]


IMAGENET: Colours = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
CLIP: Colours = {"mean": (0.48145466, 0.4578275, 0.40821073), "std": (0.26862954, 0.26130258, 0.27577711)}
HALF: Colours = {"mean": (0.5, 0.5, 0.5), "std": (0.5, 0.5, 0.5)}
OPTIMUS: Colours = {"mean": (0.707223, 0.578729, 0.703617), "std": (0.211883, 0.230117, 0.177517)}
NO_DERIVATIVES = "CC BY-NC-ND 4.0"
SWIGLU_LAYERS = {"mlp_layer": "SwiGLUPacked", "act_layer": "SiLU"}
SWIGLU = {**SWIGLU_LAYERS, "init_values": 1e-5}
VIRCHOW = {**SWIGLU, "mlp_ratio": 5.3375, "global_pool": ""}

_vit = partial(Encoder, library="transformers", tile_px=224, pooling="cls", makers_half=True, **IMAGENET)
_dinov2 = partial(_vit, paper="https://arxiv.org/abs/2304.07193", licence="Apache-2.0", pretrained_on_tcga=False)
_phikon = partial(_vit, licence="Owkin non-commercial licence", pretrained_on_tcga=True)
_gated = partial(
    Encoder,
    library="timm",
    tile_px=224,
    gated=True,
    licence=NO_DERIVATIVES,
    pretrained_on_tcga=False,
    makers_half=True,
    **IMAGENET,
)
_virchow = partial(_gated, architecture="vit_huge_patch14_224", pooling="cls+mean", width=2560)
_optimus = partial(_gated, architecture="vit_giant_patch14_reg4_dinov2", width=1536, **OPTIMUS)

ENCODERS = (
    _dinov2(
        name="dinov2_small",
        width=384,
        source="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    ),
    _dinov2(
        name="dinov2_base",
        width=768,
        source="facebook/dinov2-base",
        revision="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    ),
    _dinov2(
        name="dinov2_large",
        width=1024,
        source="facebook/dinov2-large",
        revision="47b73eefe95e8d44ec3623f8890bd894b6ea2d6c",
    ),
    _phikon(name="phikon", paper="https://doi.org/10.1101/2023.07.21.23292757", width=768, source="owkin/phikon"),
    _phikon(name="phikon_v2", paper="https://arxiv.org/abs/2409.09173", width=1024, source="owkin/phikon-v2"),
    _gated(
        name="uni",
        paper="https://doi.org/10.1038/s41591-024-02857-3",
        width=1024,
        source="MahmoodLab/UNI",
        architecture="vit_large_patch16_224",
        arguments={"init_values": 1e-5},
    ),
    _gated(
        name="uni2_h",
        paper="https://doi.org/10.1038/s41591-024-02857-3",
        width=1536,
        source="MahmoodLab/UNI2-h",
        architecture="vit_giant_patch14_224",
        arguments={
            **SWIGLU,
            "embed_dim": 1536,
            "num_heads": 24,
            "mlp_ratio": 5.33334,
            "reg_tokens": 8,
            "no_embed_class": True,
        },
        half="bfloat16",
    ),
    _virchow(
        name="virchow",
        paper="https://doi.org/10.1038/s41591-024-03141-0",
        source="paige-ai/Virchow",
        arguments=VIRCHOW,
        licence="Apache-2.0",
    ),
    _virchow(
        name="virchow2",
        paper="https://arxiv.org/abs/2408.00738",
        source="paige-ai/Virchow2",
        arguments={**VIRCHOW, "reg_tokens": 4},
    ),
    _gated(
        name="conch",
        paper="https://doi.org/10.1038/s41591-024-02856-4",
        width=512,
        library="conch",
        source="MahmoodLab/conch",
        makers_half=False,
        tile_px=448,
        **CLIP,
    ),
    _gated(
        name="conch_v1_5",
        paper="https://arxiv.org/abs/2411.19666",
        width=768,
        library="conch_v1_5",
        source="MahmoodLab/conchv1_5",
        tile_px=448,
        pretrained_on_tcga=None,
    ),
    Encoder(
        "chief",
        library="ctranspath",
        makers_half=False,
        source=None,
        tile_px=224,
        tile_mpp=256 / 224,
        paper="https://doi.org/10.1038/s41586-024-07894-z",
        width=768,
        licence="AGPL-3.0, for non-commercial academic use",
        pretrained_on_tcga=True,
        **IMAGENET,
    ),
    _gated(
        name="prov_gigapath",
        paper="https://doi.org/10.1038/s41586-024-07441-w",
        width=1536,
        source="prov-gigapath/prov-gigapath",
        architecture="vit_giant_patch14_dinov2",
        arguments={"patch_size": 16, "mlp_ratio": 5.33334},
        licence="Apache-2.0, with conditions of use",
    ),
    _optimus(name="h_optimus_0", source="bioptimus/H-optimus-0", licence="Apache-2.0"),
    _optimus(name="h_optimus_1", source="bioptimus/H-optimus-1"),
    _optimus(
        name="h0_mini",
        paper="https://arxiv.org/abs/2501.16239",
        width=768,
        source="bioptimus/H0-mini",
        architecture="vit_base_patch14_reg4_dinov2",
        arguments={**SWIGLU, "mlp_ratio": 5.33334},
        pretrained_on_tcga=True,
    ),
    _gated(
        name="gpfm",
        paper="https://doi.org/10.1038/s41551-025-01488-4",
        width=1024,
        source="majiabo/GPFM",
        file="GPFM.pth",
        architecture="vit_large_patch14_dinov2",
        gated=False,
        makers_half=None,
        pretrained_on_tcga=True,
    ),
    _gated(
        name="mstar",
        paper="https://doi.org/10.1038/s41467-025-66220-x",
        width=1024,
        source="Wangyh/mSTAR",
        architecture="vit_large_patch16_224",
        arguments={"init_values": 1e-5},
        makers_half=False,
        pretrained_on_tcga=True,
    ),
    _vit(
        name="midnight",
        paper="https://arxiv.org/abs/2504.05186",
        width=3072,
        source="kaiko-ai/midnight",
        pooling="cls+mean",
        licence="MIT",
        pretrained_on_tcga=True,
        **HALF,
    ),
    Encoder(
        "plip",
        "transformers",
        "vinid/plip",
        paper="https://doi.org/10.1038/s41591-023-02504-3",
        width=512,
        licence="non-commercial; see its model card",
    ),
    Encoder(
        "quiltnet",
        "open_clip",
        "wisdomik/QuiltNet-B-32",
        paper="https://arxiv.org/abs/2306.11207",
        width=512,
        licence="MIT",
    ),
    Encoder(
        "quiltnet_b16",
        "open_clip",
        "wisdomik/QuiltNet-B-16",
        paper="https://arxiv.org/abs/2306.11207",
        width=512,
        licence="MIT",
    ),
    Encoder(
        "siglip",
        "transformers",
        "google/siglip-base-patch16-224",
        paper="https://arxiv.org/abs/2303.15343",
        width=768,
        revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        makers_half=False,
        licence="Apache-2.0",
        pretrained_on_tcga=False,
    ),
)
CATALOGUE = {encoder.name: encoder for encoder in ENCODERS}

CUSTOM = re.compile(r"(?P<library>timm|transformers|open_clip):(?P<source>.+)")
HUB_ID = re.compile(r"(?P<source>\w[\w.-]*/[\w.-]+)(?:@(?P<revision>[\w.-]+))?", re.ASCII)


def parse_encoders(text: str) -> list[Encoder]:
    """Read `--encoders`: a comma-separated list of `name`, `name=path` or `[name=]library:source`."""
    encoders, problems = [], []
    for spec in dict.fromkeys(filter(None, map(str.strip, text.split(",")))):
        try:
            encoders.append(_parse(spec))
        except InputError as error:
            problems += error.problems
    names = [encoder.name.casefold() for encoder in encoders]
    for name in sorted({name for name in names if names.count(name) > 1}):
        problems.append(f"--encoders: two encoders are called '{name}'. Name one yourself: my_name=library:source.")
    if problems:
        raise InputError(*problems)
    return sorted(encoders, key=lambda encoder: encoder.name)


def may_read_text(encoder: Encoder) -> bool:
    """Only its files can say for certain. The built-in vision-only transformers are those with a stated tile size."""
    return encoder.library in ("conch", "open_clip") or (encoder.library == "transformers" and not encoder.tile_px)


def _parse(spec: str) -> Encoder:
    name, _, where = ("", "", spec) if CUSTOM.fullmatch(spec) else spec.partition("=")
    if custom := CUSTOM.fullmatch(where):
        hub = HUB_ID.fullmatch(custom["source"])
        name = name or (hub["source"] if hub else custom["source"]).rstrip("/").rpartition("/")[2]
        if name in CATALOGUE or not SAFE_NAME.fullmatch(name):
            rule = "It is a built-in encoder's." if name in CATALOGUE else NAME_RULE
            raise InputError(f"--encoders: '{name}' cannot be this encoder's name. {rule} Write my_name={where}.")
        if hub:
            return Encoder(name, custom["library"], hub["source"], revision=hub["revision"] or "main")
        return Encoder(name, custom["library"], None, local=custom["source"])
    if name not in CATALOGUE:
        close = difflib.get_close_matches(name.casefold(), CATALOGUE, n=1)
        hint = f" Did you mean '{close[0]}'?" if close else ""
        raise InputError(
            f"--encoders: unknown encoder '{name}'.{hint} Choose from {', '.join(CATALOGUE)}; or give timm:, "
            "transformers: or open_clip: followed by a Hugging Face id or a folder."
        )
    return replace(CATALOGUE[name], local=where or None)
