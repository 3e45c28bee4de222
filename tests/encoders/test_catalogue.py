import pytest

from pyutils.encoders.catalogue import parse_encoders
from pyutils.task.errors import InputError


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (" uni, uni", ("uni", "timm", "MahmoodLab/UNI", "main", None)),
        ("chief=w/CHIEF.pth", ("chief", "ctranspath", None, "main", "w/CHIEF.pth")),
        ("timm:timm/resnet18.a1_in1k", ("resnet18.a1_in1k", "timm", "timm/resnet18.a1_in1k", "main", None)),
        ("vit=transformers:org/model@v2", ("vit", "transformers", "org/model", "v2", None)),
        ("open_clip:./models/mine/", ("mine", "open_clip", None, "main", "./models/mine/")),
    ],
)
def test_the_forms_of_an_encoder(spec, expected):
    (found,) = parse_encoders(spec)
    assert (found.name, found.library, found.source, found.revision, found.local) == expected


def test_every_problem_is_reported_at_once():
    with pytest.raises(InputError) as refusal:
        parse_encoders("dinov2-small,timm:a/uni,$(x)=timm:a/b,timm:a/m,timm:b/m")
    unknown, builtin, unsafe, twice = refusal.value.problems
    assert "Did you mean 'dinov2_small'?" in unknown
    assert "built-in" in builtin
    assert "cannot be this encoder's name" in unsafe
    assert "two encoders are called 'm'" in twice
