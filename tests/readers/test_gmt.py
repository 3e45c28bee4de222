import pytest

from pyutils.readers.gmt import read_gmt
from pyutils.task.errors import InputError


def test_padding_and_repeated_genes_are_dropped(write):
    assert read_gmt(write("p.gmt", "er\t\tESR1\tPGR\tESR1\t\t\r\n\nb\tnote\tKRT5\n")) == {
        "er": ["ESR1", "PGR"],
        "b": ["KRT5"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [("er,x,ESR1\n", "line 1: .*separated by tabs"), ("a\t\tX\na\t\tY\n", "line 2: 'a' is given twice")],
)
def test_a_bad_line_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_gmt(write("p.gmt", text))
