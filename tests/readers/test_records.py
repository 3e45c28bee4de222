import pytest

from pyutils.readers.records import read_records
from pyutils.task.errors import InputError


def test_cbioportals_layout(write):
    text = (
        "#Patient ID\tStatus\n#STRING\tSTRING\n#1\t1\nPATIENT_ID\tOS_STATUS\n01\t1:DECEASED\n02\t[Not Available]\n03\n"
    )
    assert read_records(write("c.txt", text)).cells.to_dict() == {
        "OS_STATUS": {"01": "1:DECEASED", "02": None, "03": None}
    }


def test_a_duplicate_id_is_refused(write):
    with pytest.raises(InputError, match=r"c\.csv, line 3: duplicate id 'a', also on line 2"):
        read_records(write("c.csv", "patient_id,age\na,50\na,60\n"))


def test_a_point_beside_decimal_commas_is_not_taken_for_a_decimal_point(write):
    records = read_records(write("c.csv", "patient_id;days;size;dose\na;1.200;2,5;1,250\nb;340;1;2\n"))
    with pytest.raises(InputError, match=r"line 2, column 'days': '1\.200' is ambiguous"):
        records.numbers("days")
    assert records.numbers("dose").tolist() == [1.25, 2]
