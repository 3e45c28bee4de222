import pytest

from pyutils.slides.openslide_file import stated_scale
from pyutils.slides.scale import slide_scale
from pyutils.slides.slide import Box, Header
from pyutils.task.errors import SlideError


def header(mpp, objective=None):
    return Header([], Box(0, 0, 1, 1), (mpp, mpp) if isinstance(mpp, float) else mpp, "tag", objective)


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        (header(None), "records no scale"),
        (header(None, 40), "40× objective does not fix one"),
        (header(0.027), "0.027 µm/px .* no slide scanner gives"),
        (header(264.58), "no slide scanner gives"),
        (header((0.25, 0.5)), "not square"),
        (header(1.0, 40), "40× objective suggests about 0.25"),
    ],
)
def test_a_scale_that_cannot_be_trusted_is_refused_until_the_user_gives_one(stated, message):
    with pytest.raises(SlideError, match=f"{message}.*'mpp' column"):
        slide_scale(stated, mpp=None)
    scale = slide_scale(stated, mpp=0.27)
    assert (scale.mpp, scale.source) == (0.27, "samplesheet")


def test_a_disagreement_says_which_scale_is_used():
    assert slide_scale(header(0.2527, 40), mpp=None).warning is None
    against_objective = slide_scale(header(0.25, 20), mpp=None)
    assert against_objective.mpp == 0.25
    assert "The first is used" in against_objective.warning
    assert "the samplesheet's 0.5 is used" in slide_scale(header(0.25), mpp=0.5).warning


def test_a_vendors_own_property_serves_when_openslide_gives_none():
    key = "mirax.LAYER_0_LEVEL_0_SECTION.MICROMETER_PER_PIXEL_"
    assert stated_scale({"openslide.mpp-x": "0", key + "X": "0,243", key + "Y": "0.243"}) == ((0.243, 0.243), key + "X")
