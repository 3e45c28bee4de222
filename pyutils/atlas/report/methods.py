"""The atlas's paragraph of the methods."""

from collections.abc import Iterator

from pyutils.atlas.report.view import AtlasView
from pyutils.atlas.settings import Settings
from pyutils.display.references import ATLAS, GSEAPY, Methods, listed, titled
from pyutils.display.section import Facts

ORDERED_BY = {
    "pca_norm": "their distance from the centre in the first three principal components",
    "pc1": "the first principal component",
    "pc2": "the second principal component",
    "diffusion": "diffusion pseudotime",
    "graph": "distance along the graph of nearest patients",
    "random": "a random ordering",
}


def describe(views: list[AtlasView], facts: Facts, methods: Methods) -> Iterator[str]:
    atlases, settings = [atlas for atlas in views if atlas.tables.charts], facts.settings(Settings)
    if not atlases:
        return
    sizes = listed([f"{len(atlas.tables.charts)} charts for {titled(atlas.encoder)}" for atlas in atlases])
    if atlases[0].projected:
        yield f"Patients were placed in a saved morphology atlas {methods.cite(ATLAS)} ({sizes})."
        return
    yield (
        f"A morphology atlas {methods.cite(ATLAS)} was built from the embeddings alone: spherical k-means gave "
        f"{sizes}, each of at least {settings.min_chart} patients. They were joined to their nearest "
        f"neighbours and ordered by {ORDERED_BY[settings.ordering]}."
    )
    if atlases[0].settings.site_adjusted:
        yield "Each site's mean, shrunk as a random effect, was first subtracted from its patients' embeddings."
    if tested := [row.tests for atlas in atlases for row in atlas.tables.discovery if row.test == "union"]:
        within = max(atlas.allowing for atlas in atlases)
        within = f" Ranks were compared {within} (van Elteren's test)." * bool(within)
        yield (
            f"The {max(tested):,} most variable genes were tested between charts (Mann-Whitney) and along paths and "
            f"axes (Spearman), with the patient as the unit.{within} Each gene's tests were combined by Simes's "
            "method and corrected by Benjamini and Hochberg's at 5%. Unadjusted effects "
            f"have BCa intervals from {settings.bootstraps:,} resamples."
        )
    if sets := max(atlas.pathways_tested for atlas in atlases):
        yield f"{sets} gene sets were tested on each patient's mean, and with GSEApy {methods.cite(GSEAPY)}."
    if named := next(filter(None, (atlas.associations.adjusted_for for atlas in atlases)), None):
        yield f"Associations were tested by Spearman's ρ, also given {named}, with a hierarchical correction."
    if endpoints := sorted({row.endpoint for atlas in atlases for row in atlas.tables.survival}):
        yield f"Survival ({listed(endpoints)}) was related to the first principal component by Cox regression."
