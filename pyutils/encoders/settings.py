"""What the user chooses about encoding."""

from dataclasses import dataclass

from pyutils.task.parameter import FOLDER, parameter


@dataclass(frozen=True)
class EncodingOptions:
    encoders: str = parameter(
        "phikon_v2",
        "Comma-separated encoders: built-in names such as dinov2_small or uni, or timm:, transformers: or "
        "open_clip: with a Hugging Face id or a folder.",
        pattern=r"[^, ]",
        common=True,
    )
    slide_encoders: str | None = parameter(
        None,
        "Comma-separated models of whole slides: titan, prism, gigapath_slide, chief_slide, feather or madeleine, "
        "each maybe with @commit or =folder.",
        pattern=r"[^, ]",
    )
    allow_remote_code: bool = parameter(
        False, "Let titan and prism run their makers' Python code, at the commit that you name."
    )
    model_dir: str | None = parameter(
        None,
        "Weights are kept in <model_dir>/<encoder>/ and downloaded only if absent. By default, models/ in the work "
        "folder.",
        path=FOLDER,
        common=True,
    )
    precision: str = parameter(
        "auto",
        "auto keeps that of stored features, or else follows each model's makers where this machine can. mixed is "
        "the half precision that a GPU would use.",
        choices=("auto", "mixed", "bfloat16", "float32"),
    )
    resampling: str = parameter(
        "auto",
        "How tiles are shrunk. area is an exact box filter, and lanczos is faster and very close to it. auto keeps "
        "that of stored features, or else is lanczos.",
        choices=("auto", "lanczos", "area"),
    )
    stable_mean: bool = parameter(
        False,
        "Encode only a sample that is spread over each slide, and grows until the slide's mean embedding is stable.",
        common=True,
    )
    apply_icc: bool = parameter(False, "Convert tiles to sRGB with the slide's ICC profile, where it has one.")
    allow_mixed_features: bool = parameter(
        False,
        "Go on, with a warning, when some features are so unlike the rest, or unlike a saved model's, that another "
        "encoder seems to have made them.",
    )
    slide_batches: int | None = parameter(
        None,
        "Into how many batches the slides are divided. By default as many as their size needs.",
        between=(1, 100_000),
    )
    reuse: str | None = parameter(
        None,
        "Another results folder, or a copy of its features/, whose features are taken where slide and recipe "
        "match, as those in --outdir are. none encodes everything afresh.",
        path=FOLDER,
    )
