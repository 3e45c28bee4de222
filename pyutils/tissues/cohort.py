"""From every slide's types to the patients' shares, each type's summary and gallery, and the types pooled alone."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import f as f_distribution

from pyutils.pooling.patients import pool_patients, read_representation, usable_table
from pyutils.tables.names import MIX
from pyutils.tables.parquet import Row
from pyutils.tables.results import REPRESENTATION, TYPE_MEANS, write_with_tsv
from pyutils.task.errors import InputError
from pyutils.tissues.choosing import spread_out, with_pictures
from pyutils.tissues.model import COUNTS, Types, load_types
from pyutils.tissues.settings import COLOURS, pooled_names
from pyutils.tissues.tables import GALLERY, LOOKS, MAPS, SHARES, TYPED, TYPES

# A type follows the hospital if that explains this much of the variance of its share, and surely some of it.
SITE_VARIANCE, SITE_P = 0.3, 0.01


@dataclass(frozen=True)
class Looks:
    """A patient's mean tile is the sum over types of `shares` times `means`."""

    patients: list[str]
    shares: np.ndarray  # (patients, types)
    means: np.ndarray  # (patients, types, dimensions); 0 for a type that the patient lacks

    def usual(self, rows: np.ndarray) -> np.ndarray:
        """`(types, dimensions)`: the mean tile of each type in those patients together."""
        shares = self.shares[rows]
        return np.asarray(np.einsum("pt,ptd->td", shares, self.means[rows]) / shares.sum(axis=0)[:, None].clip(1e-12))


def run_shares(
    model: Path, typed: Sequence[Path], mean: Path, status: Path, *, pictured: bool, work: Path, out: Path
) -> None:
    """Write `tissues/` and any `representations/` in `out`, and in `work` what the analyses of targets read."""
    (types, fitted), (pooled, about), usable = load_types(model), read_representation(mean), usable_table(status)
    encoder, folder = about["features"], out / "tissues" / about["features"]
    slides = {row["slide_id"]: row for path in typed for row in _slides(path, len(types.names))}
    looks = _by_patient(slides, usable["patient_id"].to_dict())
    if looks.patients != list(pooled.index):
        raise InputError(
            f"A TYPE_TILES task for {encoder} failed and was ignored. Mend it, and run again with -resume."
        )
    stamp = {"features": encoder, "names": types.names, "named": types.named, "simulated": about["simulated"]}
    tiles = pd.DataFrame({slide: row["tiles"] for slide, row in slides.items()}).T.groupby(usable["patient_id"]).sum()
    shares = [
        {"patient_id": patient, "type": name, "share": share, "tiles": count}
        for patient, *own in zip(looks.patients, looks.shares, tiles.loc[looks.patients].to_numpy(), strict=True)
        for name, share, count in zip(types.names, *own, strict=True)
    ]
    sites = usable.groupby("patient_id")["site"].first()[looks.patients]
    write_with_tsv(SHARES, folder / "shares.parquet", shares, stamp)
    write_with_tsv(TYPES, folder / "types.parquet", list(_summaries(types, fitted, looks, sites)), stamp)
    write_with_tsv(GALLERY, folder / "gallery.parquet", with_pictures(_gallery(types, slides, usable), pictured), stamp)
    MAPS.write_parts(folder / "maps.parquet", (TYPED.read(path) for path in typed), stamp)
    shutil.copyfile(model, folder / "types.safetensors")

    by_patient = {"patient_id": looks.patients, "shares": list(looks.shares)}
    LOOKS.write(work / "looks.parquet", by_patient | {"means": [own.ravel() for own in looks.means]}, stamp)
    usual = zip(types.names, looks.usual(np.arange(len(looks.patients))), looks.shares.sum(axis=0), strict=True)
    TYPE_MEANS.write(
        work / "type_means.parquet",
        [{"type": name, "embedding": own.astype(np.float32)} for name, own, met in usual if met],
    )
    about = {key: about[key] for key in ("features", "pooling", "seed", "simulated", "recipe")}
    _write_pooled(work / "mix.parquet", looks.patients, looks.shares, about | {"pooling": MIX})
    for at, (name, features) in enumerate(pooled_names(encoder, types.names).items() if types.named else ()):
        if (has := np.flatnonzero(looks.shares[:, at])).size:
            path, own = out / "representations" / features / "mean.parquet", {"features": features, "tissue_type": name}
            _write_pooled(path, [looks.patients[row] for row in has], looks.means[has, at], about | own)


def read_looks(path: Path) -> tuple[Looks, Row]:
    table = LOOKS.read(path).to_pandas()
    shares = np.stack(table["shares"])
    means = np.stack(table["means"]).reshape(*shares.shape, -1)
    return Looks(list(table["patient_id"]), shares, means), LOOKS.provenance(path)


def _slides(path: Path, types: int) -> Iterator[Row]:
    """Without what they have for each tile."""
    for row in TYPED.read(path).to_pandas().to_dict("records"):
        kinds, x, y = (row.pop(name) for name in ("type", "x", "y"))
        places = [{"x": x[at], "y": y[at]} if x is not None else {} for at in row["typical"]]
        yield row | {"tiles": np.bincount(kinds, minlength=types), "places": places}


def _by_patient(slides: Mapping[str, Row], patient_of: Mapping[str, str]) -> Looks:
    """A patient's slides count equally, as they do in the mean."""
    shares = {slide: row["tiles"] / row["tiles"].sum() for slide, row in slides.items()}
    sums = {
        slide: slides[slide]["means"].reshape(len(own), -1) * own[:, None].astype(np.float32)
        for slide, own in shares.items()
    }
    (patients, together), summed = pool_patients(shares, patient_of), pool_patients(sums, patient_of)[1]
    summed /= np.where(together > 0, together, 1)[..., None]
    return Looks(patients, together, summed)


def _summaries(types: Types, fitted: Row, looks: Looks, sites: pd.Series) -> Iterator[Row]:
    pooled_as = pooled_names(fitted["features"], types.names) if types.named else {}
    for at, (name, shares) in enumerate(zip(types.names, looks.shares.T, strict=True)):
        row = {"type": name, "named": types.named, "colour": COLOURS[at], "share": shares.mean()}
        row |= {"patients": np.count_nonzero(shares), "pooled_as": pooled_as.get(name)}
        row |= {key: fitted[key][at] for key in COUNTS if types.named}
        yield row | site_effect(pd.Series(shares, sites.index), sites)


def site_effect(shares: pd.Series, sites: pd.Series) -> Row:
    """The adjusted R² of one type's shares on the hospitals, if there are some to compare."""
    shares = shares[sites.notna()]
    between, within = sites.nunique() - 1, len(shares) - sites.nunique()
    if between < 1 or within < 1 or not shares.var():
        return {}
    left = np.square(shares - shares.groupby(sites).transform("mean")).sum()
    explained = max(1 - left / within / shares.var(), 0)
    ratio = (shares.var() * (len(shares) - 1) - left) / between / max(left / within, 1e-30)
    follows = explained >= SITE_VARIANCE and f_distribution.sf(ratio, between, within) <= SITE_P
    return {"site_variance": explained, "follows_site": bool(follows)}


def _gallery(types: Types, slides: Mapping[str, Row], usable: pd.DataFrame) -> list[Row]:
    """The typical tiles of the slides that have most of each type."""
    owners, rows = usable[["patient_id", "site"]].to_dict("index"), []
    for at, name in enumerate(types.names):
        candidates = [
            {
                "type": name,
                "slide_id": slide,
                "row": own["typical"][at],
                "side": own["side"],
                "order": -own["tiles"][at] / own["tiles"].sum(),
            }
            | own["places"][at]
            | owners[slide]
            for slide, own in slides.items()
            if own["tiles"][at]
        ]
        rows += spread_out(candidates)
    return rows


def _write_pooled(path: Path, patients: list[str], values: np.ndarray, about: Row) -> None:
    columns = {"patient_id": patients, "fold": [None] * len(patients), "embedding": list(values.astype(float))}
    REPRESENTATION.write(path, columns, about)
