"""From one slide to its tiles' embeddings, as the pipeline makes them."""

import json
import os
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import torch
from tqdm.auto import tqdm

from histosignal.places import cache_folder
from histosignal.slides import Slide, open_slide
from pyutils.device import task_device
from pyutils.encoders.catalogue import parse_encoders
from pyutils.encoders.download import download
from pyutils.encoders.encoding import Encoding, encode_slides, start_engine
from pyutils.encoders.precision import resolved_precision
from pyutils.encoders.recipe import SAMPLE_ERROR
from pyutils.encoders.weights import resolve
from pyutils.plan.recipes import settle_numbers
from pyutils.run.names import from_names
from pyutils.slides.settings import Tiling
from pyutils.slides.tiling import tile_slides
from pyutils.tables.features import FEATURES, Step, embedding_blocks, read_corners
from pyutils.task.batch import StagedSlide
from pyutils.task.errors import SlideError


def encode(
    slide: Slide | str | os.PathLike[str],
    encoder: str = "phikon_v2",
    *,
    tile_mpp: float | None = None,
    max_tiles: int | None = None,
    stable_mean: bool = False,
    precision: str = "auto",
    resampling: str = "lanczos",
    seed: int = 0,
    model_dir: str | os.PathLike[str] | None = None,
) -> anndata.AnnData:
    """Tiles by dimensions. `obsm["spatial"]` has each tile's top left corner, in level-0 pixels.

    Options are the pipeline's parameters of the same names. Weights are kept in `~/.cache/histosignal/models` unless
    `model_dir` is values. Raises `SlideError` if the slide cannot be used, and `InputError` if the encoder cannot.
    """
    asked = {"tile_mpp": tile_mpp, "max_tiles": max_tiles, "precision": precision, "resampling": resampling}
    options = from_names({name: value for name, value in asked.items() if value is not None}).encoding
    slide = slide if isinstance(slide, Slide) else open_slide(slide)
    (record,) = parse_encoders(encoder)
    weights = Path(record.local or Path(model_dir or cache_folder() / "models") / record.name)
    if not record.local and not weights.exists():
        download(record, weights)
    record = replace(
        resolve(record, weights, tile_mpp=tile_mpp),
        precision=resolved_precision(record, task_device(), asked=precision),
        resampling=settle_numbers(options, {}, {}).resampling,
        sample_error=SAMPLE_ERROR if stable_mean else None,
    )
    assert record.tile_px
    staged, threads = StagedSlide(slide.path.stem, slide.path, slide.mpp), torch.get_num_threads()
    tiling = Tiling(
        record.tile_px, record.tile_mpp, max_tiles=max_tiles, seed=seed if max_tiles else None, other_stains=True
    )
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        tiled = _checked(slide, *tile_slides([staged], tiling=tiling, out=folder, threads=threads))
        with tqdm(total=None if stable_mean else tiled.n_tiles, desc=record.name, unit="tile") as progress:
            try:
                engine = start_engine([record], {record.name: weights}, threads=threads)
                (rows,) = encode_slides([staged], engine, Encoding(folder / "grids", folder, progress=progress.update))
            finally:
                torch.set_num_threads(threads)
        _checked(slide, *rows)
        (path,) = folder.glob("features/*/*")
        values, stamp = np.vstack(list(embedding_blocks(path))), {"histosignal": json.dumps(FEATURES.provenance(path))}
        corners = read_corners(path)
    # Plain strings, which every version of anndata can save.
    with pd.option_context("future.infer_string", False):
        tiles = pd.DataFrame(corners, columns=["x", "y"]).rename(index=str)
        return anndata.AnnData(values, obs=tiles, obsm={"spatial": corners}, uns=stamp)


def _checked(slide: Slide, step: Step) -> Step:
    if step.status != "ok":
        raise SlideError(f"{slide.path.name}: {step.reason}")
    if step.warning:
        warnings.warn(f"{slide.path.name}: {step.warning}", stacklevel=3)
    return step
