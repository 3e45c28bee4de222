"""What an encoder is: a record of where its weights are, how it is fed and how its output is pooled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

# A sample is enough when its mean is as precise as that of 1,000 unrelated tiles. Then the expected centred cosine to
# the full mean is 0.99 even for a slide whose squared distance from the cohort's mean is 5% of its tiles' variance.
SAMPLE_ERROR = 1 / 1000


@dataclass(frozen=True)
class Encoder:
    """Size and colour statistics that are None are read from the model's own files."""

    name: str
    library: str  # a key of `networks.LOADERS`
    source: str | None  # a Hugging Face id, or None if there is no public copy
    revision: str = "main"
    local: str | None = None  # the user's own folder or file, in place of a download
    architecture: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    tile_px: int | None = None
    tile_mpp: float = 0.5
    crop_px: int | None = None  # the middle of a tile, if the model sees no more than that
    # Whole numbers stay whole, because these are written into the key of every feature file.
    mean: Sequence[int | float] | None = None
    std: Sequence[int | float] | None = None
    pooling: str = "output"  # `cls`, `cls+mean` (of the patch tokens), or the model's own `output`
    width: int | None = None  # of its output, to forecast the disk that a run needs
    half: str = "float16"  # the mixed precision on a GPU
    licence: str = "not known; see its model card"
    paper: str | None = None  # its address, for the report's references
    gated: bool = False
    pretrained_on_tcga: bool | None = None
    weights_sha256: str | None = None
    precision: str = "float32"  # in which this run encodes
    variant_of: str | None = None  # the encoder that this one is, on tiles of another size
    over: str | None = None  # for a slide encoder, the tile encoder that it reads, on tiles of this record's size
    file: str | None = None  # its weights, if its source holds other models' too
    remote_code: bool = False  # whether Python files from its source are run
    makers_half: bool | None = None  # whether it is usually run in half precision; None if that is not known
    resampling: str = "area"  # of this run; see `TileReader`
    sample_error: float | None = None  # with --stable_mean, the error at which a slide's sample stops growing

    @property
    def tile_um(self) -> float:
        assert self.tile_px
        return self.tile_px * self.tile_mpp

    def on_tiles_of(self, tile_um: float, *, name: str) -> "Encoder":
        """A variant that sees tiles of this many microns."""
        assert self.tile_px
        return replace(self, name=name, tile_mpp=tile_um / self.tile_px, variant_of=self.name)
