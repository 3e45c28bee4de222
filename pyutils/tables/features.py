"""Tile grids, tile features, and what each step says of a slide."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Final, Literal, NotRequired, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from typing_extensions import TypedDict

from pyutils.tables.parquet import Provenance, Table, as_lists, as_matrix
from pyutils.task.files import written_whole


@dataclass(frozen=True)
class GridTile:
    x: int
    y: int
    tissue: Annotated[float, pa.float32()]


@dataclass(frozen=True)
class EncodedTile:
    x: int | None
    y: int | None
    embedding: Annotated[np.ndarray, pa.list_(pa.float32())]


@dataclass(frozen=True)
class Step:
    """One slide in one step that handled it."""

    slide_id: str
    step: Literal["tile", "encode", "import"]
    encoder: str | None = None
    status: Literal["ok", "failed", "left_out"] = "ok"
    reason: str | None = None
    warning: str | None = None
    mpp: float | None = None
    mpp_source: str | None = None
    tile_um: float | None = None
    n_tiles: int | None = None
    n_dropped: int | None = None
    read_s: float | None = None
    wait_s: float | None = None
    model_s: float | None = None
    sha256: str | None = None
    content_sha256: str | None = None
    file: str | None = None  # of its features, in --outdir

    def failed(self, reason: object) -> "Step":
        return replace(self, status="failed", reason=str(reason), n_tiles=0)


class Recipe(TypedDict, total=False):
    """How tiles were laid and encoded. A grid has the first group, and imported features what their file told."""

    tile_px: int
    tile_mpp: float
    tile_um: float
    tissue_mask: str
    min_tissue: float
    max_tiles: int | None
    seed: int | None

    encoder: str
    dimensions: int
    source: str | None
    revision: str
    weights_sha256: str | None
    pooling: str
    mean: list[int | float] | None
    std: list[int | float] | None
    crop_px: int
    precision: str
    resampling: str
    apply_icc: bool
    sample_error: float
    pixel_version: int
    loader_version: int

    tile_weights_sha256: str | None  # of the encoder below a slide encoder
    made_by: str | None  # the encoder that another tool's file names
    columns: str  # of a table of embeddings


class SlideFacts(TypedDict, total=False):
    """Sizes are in level-0 pixels. Imported features have only some of these."""

    slide_id: str
    sha256: str | None
    mask_sha256: str | None
    mpp: float | None
    tile_level0_px: int
    width: int
    height: int
    bounds: dict[str, int]  # the scanned area's x, y, width and height
    tissue_tiles: int  # before any sample was drawn
    inked_tiles: int
    glass: list[float]


class SampleFacts(TypedDict):
    dropped: int
    squared_error: float


class Stamp(TypedDict):
    """What a grid or a feature file says of itself."""

    recipe: Recipe
    slide: SlideFacts
    simulated: bool
    key: NotRequired[str | None]
    sample: NotRequired[SampleFacts]  # with --stable_mean
    bag: NotRequired[dict[str, int]]  # the tiles and the seed of a sample to train on


GRID = Table("tile_grid", GridTile)
FEATURES = Table("tile_features", EncodedTile)
STEPS = Table("slide_steps", Step)
# The status of a sound slide that does not belong in the cohort.
LEFT_OUT: Final = "left_out"

ROW_GROUP_BYTES = 4 << 20
# Arrow needs several times the memory of what it reads at once.
BLOCK_TILES = 128
# What a grid says of its slide that decides the features. The rest describes the slide.
SLIDE_IDENTITY = ("slide_id", "sha256", "mpp", "tile_level0_px", "tissue_tiles", "mask_sha256")


def grid_stamp(path: Path) -> Stamp:
    return cast(Stamp, GRID.provenance(path))


def feature_stamp(path: Path) -> Stamp:
    return cast(Stamp, FEATURES.provenance(path))


def encoded_step(slide_id: str, encoder: str, *, tile_um: float, tiles: int, dropped: int) -> Step:
    warning = f"{dropped} corrupt tiles were dropped." if dropped else None
    return Step(slide_id, "encode", encoder, warning=warning, tile_um=tile_um, n_tiles=tiles, n_dropped=dropped)


class FeatureWriter:
    """Appends tiles to a feature file through one row group's buffer.

    Keeping the model's many small outputs instead would pin the freed memory between them, hundreds of megabytes.
    """

    def __init__(self, writer: pq.ParquetWriter) -> None:
        self._writer = writer
        self._embeddings, self._corners = np.empty((0, 0), np.float32), np.empty((0, 2))
        self._filled = 0

    def append(self, embeddings: np.ndarray, corners: np.ndarray | None) -> None:
        """Add `(tiles, dimensions)` embeddings at `(tiles, 2)` level-0 corners, or at unknown places."""
        if self._filled + len(embeddings) > len(self._embeddings):
            self.flush()
        if len(embeddings) > len(self._embeddings) or not self._embeddings.size:
            rows = max(len(embeddings), ROW_GROUP_BYTES // (4 * embeddings.shape[1]))
            self._embeddings, self._corners = np.empty((rows, embeddings.shape[1]), np.float32), np.empty((rows, 2))
        place = slice(self._filled, self._filled + len(embeddings))
        self._embeddings[place], self._corners[place] = embeddings, np.nan if corners is None else corners
        self._filled = place.stop

    def flush(self) -> None:
        if self._filled:
            x, y = (pa.array(values, pa.int64(), from_pandas=True) for values in self._corners[: self._filled].T)
            self._writer.write_table(
                pa.table([x, y, as_lists(self._embeddings[: self._filled])], schema=FEATURES.schema)
            )
            self._filled = 0


@contextmanager
def feature_writer(path: Path, provenance: Provenance) -> Iterator[FeatureWriter]:
    """Stream one slide's features to `path`, which exists only once the block has ended without an error."""
    # Embeddings are close to random bits: dictionaries and compression cost time and save almost nothing.
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with written_whole(path) as partial, pq.ParquetWriter(partial, FEATURES.stamped(provenance), **options) as file:
        writer = FeatureWriter(file)
        yield writer
        writer.flush()


def verified_tiles(path: Path | pa.NativeFile) -> int:
    """The number of tiles in a feature file, all of which is read. Raises `OSError` if a checksum is wrong."""
    with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
        return sum(len(batch) for batch in file.iter_batches(batch_size=BLOCK_TILES))


def embedding_blocks(path: Path) -> Iterator[np.ndarray]:
    """A slide's embeddings in file order, as `(tiles, dimensions)` blocks of bounded size."""
    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        for batch in file.iter_batches(batch_size=BLOCK_TILES, columns=["embedding"], use_threads=False):
            yield as_matrix(batch.column(0))


def read_corners(path: Path | pa.NativeFile) -> np.ndarray | None:
    """The `(tiles, 2)` level-0 corners of a feature file or a grid, in file order. None if they are unknown."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        places = file.read(columns=["x", "y"], use_threads=False)
    return None if places["x"].null_count else np.column_stack(places.columns)


@dataclass(frozen=True)
class SlideFeatures:
    """One slide's tiles in file order."""

    slide_id: str
    embeddings: np.ndarray  # (tiles, dimensions)
    corners: np.ndarray | None = None  # (tiles, 2)
    facts: SlideFacts = field(default_factory=SlideFacts)

    @property
    def qupath_origin(self) -> tuple[int, int]:
        """QuPath shows only the scanned area, and counts from its corner."""
        bounds = self.facts.get("bounds") or {"x": 0, "y": 0}
        return bounds["x"], bounds["y"]


def read_slide(path: Path) -> SlideFeatures:
    embeddings, start = np.empty((pq.read_metadata(path).num_rows, 0), np.float32), 0
    for block in embedding_blocks(path):
        if not start:
            embeddings = np.empty((len(embeddings), block.shape[1]), np.float32)
        embeddings[start : (start := start + len(block))] = block
    return SlideFeatures(path.stem, embeddings, read_corners(path), feature_stamp(path)["slide"])


def slides_in(folder: Path, wanted: Container[str]) -> Iterator[SlideFeatures]:
    """Those of a folder of `<slide>.parquet`, one in memory at a time."""
    return (read_slide(path) for path in sorted(folder.glob("*.parquet")) if path.stem in wanted)
