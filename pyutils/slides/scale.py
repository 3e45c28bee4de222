"""A slide's microns per pixel: from the user or from the file, and never guessed."""

from dataclasses import dataclass

from pyutils.slides.slide import Header
from pyutils.task.errors import SlideError

# From a 100× oil objective to 2.5×.
PLAUSIBLE_MPP = (0.08, 4.5)
# How much coarser than its tiles a slide may be.
MAX_ENLARGEMENT = 1.2
REMEDY = "Give the true microns per pixel in the samplesheet's 'mpp' column."


@dataclass(frozen=True)
class Scale:
    mpp: float
    source: str
    warning: str | None = None


def slide_scale(header: Header, *, mpp: float | None) -> Scale:
    """The user's `mpp` wins. Raises `SlideError` if there is none and the file's own cannot be trusted."""
    stated = sum(header.mpp) / 2 if header.mpp else None
    plausible = stated is not None and PLAUSIBLE_MPP[0] <= stated <= PLAUSIBLE_MPP[1]
    if mpp:
        differs = stated and plausible and abs(mpp / stated - 1) > 0.1
        warning = f"The file says {stated:.4g} µm/px; the samplesheet's {mpp:.4g} is used." if differs else None
        return Scale(mpp, "samplesheet", warning)
    if header.mpp is None or stated is None:
        hint = f" Its {header.objective:g}× objective does not fix one." if header.objective else ""
        raise SlideError(f"The file records no scale.{hint} {REMEDY}")
    if not plausible:
        raise SlideError(
            f"The file says {stated:.4g} µm/px ({header.mpp_source}), which no slide scanner gives. {REMEDY}"
        )
    if abs(header.mpp[0] / header.mpp[1] - 1) > 0.02:
        raise SlideError(f"Its pixels are not square: {header.mpp[0]:.4g} by {header.mpp[1]:.4g} µm. {REMEDY}")

    warning = None
    if header.objective:
        # Camera adapters move a scanner up to about twofold from the usual 10 µm/px per unit of magnification.
        ratio = max(stated * header.objective / 10, 10 / (stated * header.objective))
        conflict = f"The file says {stated:.4g} µm/px, but its {header.objective:g}× objective suggests about "
        conflict += f"{10 / header.objective:.2g}."
        if ratio > 3:
            raise SlideError(f"{conflict} {REMEDY}")
        if ratio > 1.5:
            warning = f"{conflict} The first is used; the 'mpp' column overrides it."
    return Scale(stated, header.mpp_source or "file", warning)
