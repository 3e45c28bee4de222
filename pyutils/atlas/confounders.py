"""Who is compared with whom: patients of the same hospital whose RNA was sequenced about as deeply."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata


@dataclass(frozen=True)
class Confounders:
    """Each is `(patients,)`, or None if there is nothing to allow for."""

    sites: np.ndarray | None = None
    depth: np.ndarray | None = None

    @classmethod
    def of(cls, patients: pd.DataFrame) -> "Confounders":
        """From the columns `site` and `depth`."""
        sites, depth = site_strata(patients["site"]), patients["depth"]
        return cls(sites, depth.fillna(depth.median()).to_numpy(float) if depth.nunique() > 1 else None)

    def take(self, patients: np.ndarray) -> "Confounders":
        return Confounders(*(None if values is None else values[patients] for values in (self.sites, self.depth)))

    @property
    def strata(self) -> np.ndarray | None:
        """Each site is cut into bands of depth, as many as the cube root of its patients.

        A gene's tie to depth is far from straight: it may be zero in every shallow sample. In a band it nearly is.
        """
        if self.depth is None:
            return self.sites
        sites = np.zeros(len(self.depth), int) if self.sites is None else self.sites
        strata, taken = np.empty(len(sites), int), 0
        for site in np.unique(sites):
            members = sites == site
            bands = round(members.sum() ** (1 / 3)) if members.sum() >= 12 else 1
            strata[members] = taken + (rankdata(self.depth[members], "min") - 1) * bands // members.sum()
            taken += bands
        return strata


UNADJUSTED = Confounders()


def site_strata(sites: pd.Series) -> np.ndarray | None:
    """None with fewer than two sites. Patients of unknown site are each alone, and so take no part."""
    codes = pd.factorize(sites, sort=True)[0]
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes) if sites.nunique() > 1 else None


def site_adjusted(embeddings: pd.DataFrame, sites: pd.Series, *, centre: np.ndarray | None = None) -> pd.DataFrame:
    """Move each hospital's patients so that their mean is at the `centre`, which by default is the mean of all.

    A small hospital's mean is partly its patients' own morphology, so it is moved only as far as hospitals are seen
    to differ in that direction (the usual random-effects estimate). Patients of unknown site count as one hospital.
    """
    values = embeddings.to_numpy(float)
    centred = values - (values.mean(axis=0) if centre is None else centre)
    site = pd.factorize(sites.reindex(embeddings.index), use_na_sentinel=False)[0]
    sizes = np.bincount(site)[:, None]
    if len(sizes) == len(values):
        return embeddings
    means = pd.DataFrame(centred).groupby(site).mean().to_numpy()
    directions = np.linalg.svd(means * np.sqrt(sizes), full_matrices=False).Vh.T
    offsets = means @ directions
    within = np.square(centred @ directions - offsets[site]).sum(axis=0) / (len(values) - len(sizes))
    between = ((sizes * np.square(offsets) - within).sum(axis=0) / len(values)).clip(0)
    shares = between / (between + within / sizes).clip(1e-300)
    return embeddings - (shares * offsets @ directions.T)[site]
