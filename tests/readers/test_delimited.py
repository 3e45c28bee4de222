import gzip

import pytest

from pyutils.readers.delimited import open_sheet
from pyutils.task.errors import InputError

CLEAN = "patient_id,site,grade\n007,Zürich,2\n008,Łódź,3\n"
VARIANTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "title": "Cohort 2024, final\n\n" + CLEAN,
    "comments": "#Patient ID,Site,Grade\n#1,1,1\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.split()),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.split()),
    "a row of totals": CLEAN + "Total,,5\n",
    "a code block": f"```csv\n{CLEAN}```\n",
    "no last newline": CLEAN.strip(),
}


def contents(path, **options):
    sheet = open_sheet(path, **options)
    return [sheet.header, *(row.cells for row in sheet.rows)]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_like_the_clean_one(write, variant):
    assert contents(write("t.csv", VARIANTS[variant]), keys=["patient_id"]) == [
        line.split(",") for line in CLEAN.split()
    ]


@pytest.mark.parametrize(
    ("site", "encoding"), [("Besançon", "windows-1252"), ("Москва", "CP1251"), ("東京", "shift_jis")]
)
def test_text_that_is_not_unicode_is_read_only_in_the_encoding_that_is_named(write, site, encoding):
    text = f"id;site\n1;{site}\n"
    for saved_as in ("utf-8", "utf-16", encoding):
        path = write("t.csv.gz", gzip.compress(text.encode(saved_as)))
        assert contents(path, encoding=encoding) == [["id", "site"], ["1", site]]
    with pytest.raises(InputError, match=r"t\.csv\.gz, line 2: '1;.* cannot be read as utf-8\. .*--encoding"):
        contents(path)
    for wrong in ("ascii", "no_such_name"):
        with pytest.raises(InputError, match=f"cannot be read as utf-8 or {wrong}"):
            contents(path, encoding=wrong)


def test_separators_inside_cells_do_not_decide_the_delimiter(write):
    assert contents(write("a.csv", 'id,note\n1,"a;b;c"\n2,"d;e;f"\n'))[1] == ["1", "a;b;c"]
    assert contents(write("b.csv", "id;x;y\n1;0,5;0,25\n2;1,5;2,5\n"))[1] == ["1", "0,5", "0,25"]


def test_the_header_that_r_writes_without_a_corner_cell(write):
    assert contents(write("t.tsv", "a\tb\nG1\t1\t2\nG2\t3\t4\n"))[:2] == [["", "a", "b"], ["G1", "1", "2"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv: the file is empty"),
        ("a,b\n", "no rows below the header"),
        (b"PK\x03\x04\x00\x00\x08", "not a text file"),
        ("a,b,c\n1,2,3\n\n4,5,6,7\n7,8,9\n", "t.csv, line 4: this row has 4 cells and the header 3"),
        ("a,b,c\n1,2,3\n4,5", "line 3: this row has 2 cells"),
        ('a,b,c\n1,2,"3\n4,5,6\n7,8,9\n', "line 2: .*quotation mark"),
    ],
)
def test_a_broken_table_is_refused_with_its_place(write, content, message):
    with pytest.raises(InputError, match=message):
        contents(write("t.csv", content))
