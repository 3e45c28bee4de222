"""From every slide's types to the patients' shares, each type's summary and gallery, and the types pooled alone."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from pyutils.explain.tissue_types import Looks
from pyutils.pooling.patients import pool_patients, read_representation
from pyutils.tables.names import MIX
from pyutils.tables.results import REPRESENTATION, TYPE_MEANS, PatientEmbedding, SlideStatus, TypeMean, write_with_tsv
from pyutils.task.command import Staged
from pyutils.task.errors import InputError
from pyutils.tissues.choosing import spread_out
from pyutils.tissues.model import FittedOn, Types, load_types
from pyutils.tissues.settings import COLOURS, pooled_names
from pyutils.tissues.tables import (
    GALLERY,
    LOOKS,
    MAPS,
    SHARES,
    TYPED,
    TYPES,
    GalleryTile,
    PatientLook,
    TypedSlide,
    TypeShare,
    TypesStamp,
    TypeSummary,
    usable_rows,
)

# A type follows the hospital if that explains this much of the variance of its share, and surely some of it.
SITE_VARIANCE, SITE_P = 0.3, 0.01


class SlideTypes:
    """What is kept of a slide, which is nothing for each tile, since the whole cohort is in memory."""

    def __init__(self, slide: TypedSlide, owner: SlideStatus, names: Sequence[str]) -> None:
        self.patient_id = owner.patient_id
        self.tiles = np.bincount(slide.type, minlength=len(names))
        self.shares = self.tiles / self.tiles.sum()
        self.weighted_means = slide.means.reshape(len(names), -1) * self.shares[:, None].astype(np.float32)
        self.typical = [
            GalleryTile(
                type=name,
                patient_id=owner.patient_id,
                site=owner.site,
                slide_id=slide.slide_id,
                row=row,
                x=None if slide.x is None else slide.x[row],
                y=None if slide.y is None else slide.y[row],
                side=slide.side,
            )
            for name, row in zip(names, slide.typical, strict=True)
        ]


def run_shares(model: Path, typed: Staged, mean: Path, status: Path, pictured: bool, work: Path, out: Path) -> None:
    """Write `tissues/` and any `representations/` in `out`, and in `work` what the analyses of targets read."""
    (types, fitted), (pooled, pooling), usable = load_types(model), read_representation(mean), usable_rows(status)
    encoder, names = pooling["features"], types.names
    slides = {row.slide_id: SlideTypes(row, usable[row.slide_id], names) for path in typed for row in TYPED.rows(path)}
    looks = _by_patient(slides)
    if looks.patients != list(pooled.index):
        raise InputError(
            f"A TYPE_TILES task for {encoder} failed and was ignored. Mend it, and run again with -resume."
        )
    stamp = TypesStamp(features=encoder, names=names, named=types.named, simulated=pooling["simulated"])
    folder, alone = out / "tissues" / encoder, pooled_names(encoder, names) if types.named else {}
    sites = pd.Series({row.patient_id: row.site for row in usable.values() if row.site}).reindex(looks.patients)
    summaries = list(_summaries(types, fitted, looks, sites, alone))
    gallery = [tile for at in range(len(names)) for tile in _gallery(slides, at, pictured=pictured)]
    write_with_tsv(SHARES, folder / "shares.parquet", list(_shares(names, slides, looks)), stamp)
    write_with_tsv(TYPES, folder / "types.parquet", summaries, stamp)
    write_with_tsv(GALLERY, folder / "gallery.parquet", gallery, stamp)
    MAPS.write_parts(folder / "maps.parquet", map(TYPED.read, typed), stamp)
    shutil.copyfile(model, folder / "types.safetensors")

    flat = looks.means.reshape(len(looks.patients), -1)
    LOOKS.write(work / "looks.parquet", list(map(PatientLook, looks.patients, looks.shares, flat)), stamp)
    usual = looks.usual(np.arange(len(looks.patients))).astype(np.float32)
    present = np.flatnonzero(looks.shares.sum(axis=0))
    TYPE_MEANS.write(work / "type_means.parquet", [TypeMean(names[at], usual[at]) for at in present])
    kept = {
        key: value for key, value in pooling.items() if key in ("features", "pooling", "seed", "simulated", "recipe")
    }
    mix = [PatientEmbedding(patient, None, row) for patient, row in zip(looks.patients, looks.shares, strict=True)]
    REPRESENTATION.write(work / "mix.parquet", mix, kept | {"pooling": MIX})
    for at, (name, features) in enumerate(alone.items()):
        having = np.flatnonzero(looks.shares[:, at])
        if rows := [PatientEmbedding(looks.patients[row], None, looks.means[row, at].astype(float)) for row in having]:
            path = out / "representations" / features / "mean.parquet"
            REPRESENTATION.write(path, rows, kept | {"features": features, "tissue_type": name})


def read_looks(path: Path) -> tuple[Looks, TypesStamp]:
    table = LOOKS.frame(path)
    shares = np.stack(table["shares"])
    means = np.stack(table["means"]).reshape(*shares.shape, -1)
    return Looks(list(table["patient_id"]), shares, means), cast(TypesStamp, LOOKS.provenance(path))


def _by_patient(slides: Mapping[str, SlideTypes]) -> Looks:
    """A patient's slides count equally, as they do in the mean."""
    patient_of = {name: slide.patient_id for name, slide in slides.items()}
    patients, shares = pool_patients({name: slide.shares for name, slide in slides.items()}, patient_of)
    means = pool_patients({name: slide.weighted_means for name, slide in slides.items()}, patient_of)[1]
    means /= np.where(shares > 0, shares, 1)[..., None]
    return Looks(patients, shares, means)


def _shares(names: Sequence[str], slides: Mapping[str, SlideTypes], looks: Looks) -> Iterator[TypeShare]:
    tiles = {patient: np.zeros(len(names), int) for patient in looks.patients}
    for slide in slides.values():
        tiles[slide.patient_id] += slide.tiles
    for patient, shares in zip(looks.patients, looks.shares, strict=True):
        yield from (TypeShare(patient, *cells) for cells in zip(names, shares, tiles[patient], strict=True))


def _summaries(
    types: Types, fitted: FittedOn, looks: Looks, sites: pd.Series, pooled_as: Mapping[str, str]
) -> Iterator[TypeSummary]:
    for at, (name, shares) in enumerate(zip(types.names, looks.shares.T, strict=True)):
        site_variance, follows_site = site_effect(pd.Series(shares, sites.index), sites) or (None, None)
        yield TypeSummary(
            type=name,
            named=types.named,
            colour=COLOURS[at],
            share=shares.mean(),
            patients=int(np.count_nonzero(shares)),
            examples=fitted["examples"][at] if types.named else None,
            examples_recognised=fitted["examples_recognised"][at] if types.named else None,
            site_variance=site_variance,
            follows_site=follows_site,
            pooled_as=pooled_as.get(name),
        )


def site_effect(shares: pd.Series, sites: pd.Series) -> tuple[float, bool] | None:
    """The adjusted R² of one type's shares on the hospitals, and whether it follows them. None with none to compare."""
    shares = shares[sites.notna()]
    between, within = sites.nunique() - 1, len(shares) - sites.nunique()
    if between < 1 or within < 1 or not shares.var():
        return None
    left = np.square(shares - shares.groupby(sites).transform("mean")).sum()
    explained = max(1 - left / within / shares.var(), 0)
    ratio = (shares.var() * (len(shares) - 1) - left) / between / max(left / within, 1e-30)
    return explained, bool(explained >= SITE_VARIANCE and fdtrc(between, within, ratio) <= SITE_P)


def _gallery(slides: Mapping[str, SlideTypes], at: int, *, pictured: bool) -> list[GalleryTile]:
    """The typical tiles of the slides that have most of that type."""
    candidates = (slide.typical[at] for slide in slides.values() if slide.tiles[at])
    return spread_out(candidates, lambda tile: slides[tile.slide_id].shares[at], pictured=pictured)
