"""Features made elsewhere: TRIDENT, CLAM and STAMP `.h5`, `.pt`, `.npy`, `.npz`, and histosignal's own Parquet."""

import hashlib
import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import h5py
import numpy as np
import pyarrow.parquet as pq

from pyutils.readers.limits import MAX_FEATURE_VALUES, MAX_TILES
from pyutils.slides.grid import spacing
from pyutils.tables.features import (
    FEATURES,
    Recipe,
    SlideFacts,
    Stamp,
    Step,
    feature_stamp,
    feature_writer,
    read_corners,
)
from pyutils.tables.parquet import as_matrix
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import InputError, SlideError, is_out_of_memory
from pyutils.task.files import sha256

# With fewer dimensions, such as a few counts, a tile may truly be all zeros.
FEWEST_TO_JUDGE = 16
# STAMP's first version states no unit. Its positions are pixels of tiles like this, as its later ones assume too.
FIRST_STAMP_PX, FIRST_STAMP_UM = 224, 256


@dataclass(frozen=True)
class Imported:
    embeddings: np.ndarray
    corners: np.ndarray | None = None  # level-0 pixels
    recipe: Recipe = field(default_factory=Recipe)
    slide: SlideFacts = field(default_factory=SlideFacts)
    warning: str | None = None
    simulated: bool = False


def import_slides(slides: Sequence[StagedSlide], *, out: Path) -> Iterator[Step]:
    """Write `features/<encoder>/<slide>.parquet`, and yield each file's step."""
    for staged in slides:
        step, encoder = Step(staged.slide_id, "import", staged.encoder), str(staged.encoder)
        try:
            imported = read_features(staged.path, mpp=staged.mpp)
        except SlideError as error:
            yield step.failed(f"{staged.path.name}: {error}")
            continue
        embeddings, corners = imported.embeddings, imported.corners
        stamp = Stamp(
            recipe={**imported.recipe, "encoder": encoder, "dimensions": embeddings.shape[1]},
            slide={"mpp": staged.mpp, **imported.slide, "slide_id": staged.slide_id},
            simulated=staged.simulated or imported.simulated,
            key=staged.keys.get(encoder),
        )
        with feature_writer(out / "features" / encoder / f"{staged.slide_id}.parquet", stamp) as writer:
            for start in range(0, len(embeddings), 4096):
                rows = slice(start, start + 4096)
                writer.append(embeddings[rows], None if corners is None else corners[rows])
        yield replace(
            step,
            warning=imported.warning,
            mpp=stamp["slide"]["mpp"],
            n_tiles=len(embeddings),
            sha256=sha256(staged.path),
            # Of the values, because saving the same ones again need not give the same bytes.
            content_sha256=hashlib.sha256(np.ascontiguousarray(embeddings).data).hexdigest(),
        )


def read_features(path: Path, *, mpp: float | None = None) -> Imported:
    """`(tiles, dimensions)` finite features, with what the file records of them. Raises `SlideError`."""
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise SlideError(f"this kind of file is not supported. Give one of {', '.join(READERS)}.")
    try:
        imported = reader(path, mpp)
    except Exception as error:
        if isinstance(error, SlideError) or is_out_of_memory(error):
            raise
        detail = str(error).replace(str(path), path.name).partition("\n")[0][:200] or type(error).__name__
        raise SlideError(f"it cannot be read ({detail}). Copy it again, or save it again as a plain array.") from error

    embeddings, corners = imported.embeddings, imported.corners
    if embeddings.dtype.kind != "f":
        raise SlideError(f"it holds {embeddings.dtype} values. Save floating-point features.")
    if embeddings.ndim == 1 or (embeddings.ndim == 3 and len(embeddings) == 1):
        embeddings = embeddings[None] if embeddings.ndim == 1 else embeddings[0]
    if corners is not None and corners.ndim == 3 and len(corners) == 1:
        corners = corners[0]
    if embeddings.ndim != 2:
        raise SlideError(f"its shape is {embeddings.shape}. Save features as (tiles, dimensions).")
    if not embeddings.size:
        raise SlideError("it holds no tiles. Extract the slide's features again, or remove its row.")
    with np.errstate(over="ignore"):
        embeddings = embeddings.astype(np.float32, copy=False)
    if broken := np.count_nonzero(~np.isfinite(embeddings).all(axis=1)):
        raise SlideError(f"{broken} of its {len(embeddings)} tiles are not finite. Extract them again in float32.")
    if corners is not None and (corners.shape != (len(embeddings), 2) or not np.isfinite(corners).all()):
        raise SlideError(f"its coordinates {corners.shape} do not fit its {len(embeddings)} tiles. Extract it again.")
    corners = None if corners is None else np.round(corners).astype(np.int64)
    return _informative(replace(imported, embeddings=embeddings, corners=corners))


def _informative(imported: Imported) -> Imported:
    """Refuse a file that holds no information, and drop the rows of zeros with which some tools pad a bag."""
    embeddings, warning = imported.embeddings, None
    lowest, highest = embeddings.min(axis=1), embeddings.max(axis=1)
    wide, padding = embeddings.shape[1] >= FEWEST_TO_JUDGE, (lowest == 0) & (highest == 0)
    if padding.all() or (embeddings.shape[1] > 1 and (lowest == highest).all()):
        what = f"every value is {lowest[0]:g}" if np.ptp(lowest) == 0 else "each tile has one value throughout"
        raise SlideError(f"{what}, so its encoding failed. Extract the slide's features again, or remove its row.")
    if wide and padding.any():
        warning = f"{padding.sum()} of its {len(padding)} tiles are all zeros, like padding, and are left out."
        imported = replace(imported, embeddings=embeddings[~padding])
        imported = imported if imported.corners is None else replace(imported, corners=imported.corners[~padding])
    elif wide and len(embeddings) > 1 and not np.ptp(embeddings, axis=0).any():
        warning = "All of its tiles have the same features."
    return replace(imported, warning=" ".join(filter(None, (imported.warning, warning))) or None)


def _check_claim(path: Path, shape: Sequence[int]) -> None:
    """Before memory is taken for it. No real features shrink to a hundredth of a byte a value."""
    values, size = math.prod(shape), path.stat().st_size
    if values > max(100 * size, 1_000_000):
        raise SlideError(
            f"its header claims {tuple(shape)} values, which its {size:,} bytes cannot hold. Copy or extract it again."
        )
    if values > MAX_FEATURE_VALUES or math.prod(shape[:-1]) > MAX_TILES:
        raise SlideError(
            f"its shape is {tuple(shape)}, over the limit of {MAX_TILES:,} tiles or {MAX_FEATURE_VALUES:,} "
            "values. Keep a sample of its tiles."
        )


def _dataset(path: Path, dataset: h5py.Dataset) -> np.ndarray:
    _check_claim(path, dataset.shape)
    return np.asarray(dataset[()])


def _tensor(path: Path, mpp: float | None) -> Imported:
    import torch

    try:
        tensor = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise SlideError(
            "it is damaged, or holds Python objects, which are never loaded because they can run code. "
            "Save a plain tensor, or use the .h5 file of the tool that made it."
        ) from None
    if not isinstance(tensor, torch.Tensor):
        raise SlideError(f"it holds a {type(tensor).__name__}. Save one tensor of (tiles, dimensions).")
    _check_claim(path, tensor.shape)
    return Imported((tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True))


def _array(path: Path, mpp: float | None) -> Imported:
    with path.open("rb") as file:
        return Imported(_npy(path, file))


def _archive(path: Path, mpp: float | None) -> Imported:
    """As slide2vec writes it, with the tiles' positions in another file."""
    with ZipFile(path) as archive:
        names = archive.namelist()
        if "features.npy" not in names and len(names) != 1:
            raise SlideError(f"it has no array 'features', only {', '.join(names)}. Give the file of the feature step.")
        with archive.open("features.npy" if "features.npy" in names else names[0]) as file:
            return Imported(_npy(path, file))


def _npy(path: Path, file: IO[bytes]) -> np.ndarray:
    first_version = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
    _check_claim(path, read_header(file)[0])
    file.seek(0)
    return np.asarray(np.load(file, allow_pickle=False))


def _parquet(path: Path, mpp: float | None) -> Imported:
    layout = pq.read_metadata(path)
    values = sum(layout.row_group(at).column(layout.num_columns - 1).num_values for at in range(layout.num_row_groups))
    _check_claim(path, (layout.num_rows, values // max(layout.num_rows, 1)))
    try:
        table, stamp = FEATURES.read(path), feature_stamp(path)
    except InputError as error:
        raise SlideError(str(error).removeprefix(f"{path.name}: ")) from None
    embeddings = as_matrix(table["embedding"])
    return Imported(embeddings, read_corners(path), stamp["recipe"], stamp["slide"], simulated=stamp["simulated"])


def _hdf5(path: Path, mpp: float | None) -> Imported:
    with h5py.File(path, "r") as file:
        name = next((name for name in ("feats", "patch_embeddings", "features") if name in file), None)
        if name is None:
            raise SlideError(
                f"it has no features, only {', '.join(file) or 'nothing'}. Give the file of the feature step."
            )
        embeddings = _dataset(path, file[name])
        # A slide-level vector may keep the coordinates of the tiles that it was pooled from.
        corners = _dataset(path, file["coords"]) if "coords" in file and embeddings.ndim > 1 else None
        if name != "features":
            return _from_stamp(embeddings, corners, _attributes(file), mpp)
        attributes: Any = _attributes(file["coords"]) if "coords" in file else {}
        made_by = _attributes(file[name]).get("encoder")
    size, power = attributes.get("patch_size"), attributes.get("target_magnification")
    # TRIDENT records only a nominal magnification, where 20× stands for 0.5 µm/px.
    tile_um: Any = round(size * 10 / power, 3) if size and power else None
    recipe: Recipe = {"made_by": made_by, "tile_um": tile_um}
    return Imported(embeddings, corners, recipe, {"tile_level0_px": attributes.get("patch_size_level0")})


def _from_stamp(
    embeddings: np.ndarray, microns: np.ndarray | None, attributes: dict[str, Any], mpp: float | None
) -> Imported:
    """STAMP stores positions in microns, and not the slide's scale."""
    tile_um: Any = attributes.get("tile_size_um", attributes.get("tile_size"))
    recipe: Recipe = {"made_by": attributes.get("extractor", attributes.get("encoder")), "tile_um": tile_um}
    if microns is None:
        return Imported(embeddings, None, recipe)
    if attributes.get("unit") != "um" and spacing(microns) == FIRST_STAMP_PX:
        microns, tile_um = microns * (FIRST_STAMP_UM / FIRST_STAMP_PX), FIRST_STAMP_UM
    elif attributes.get("unit") != "um":
        return Imported(embeddings, None, recipe, warning="Its tile positions have no unit and are left out.")
    if mpp is None:
        return Imported(embeddings, None, recipe, warning="Its tile positions are in microns; give 'mpp' to keep them.")
    return Imported(
        embeddings, microns.astype(float) / mpp, recipe, {"tile_level0_px": tile_um and round(tile_um / mpp)}
    )


def _attributes(node: h5py.HLObject) -> dict[str, Any]:
    scalars = {key: np.asarray(value).item() for key, value in node.attrs.items() if np.ndim(value) == 0}
    return {
        key: value.decode() if isinstance(value, bytes) else value for key, value in scalars.items() if value != "None"
    }


READERS = {
    ".h5": _hdf5,
    ".hdf5": _hdf5,
    ".pt": _tensor,
    ".pth": _tensor,
    ".npy": _array,
    ".npz": _archive,
    ".parquet": _parquet,
}
