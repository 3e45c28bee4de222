import datetime
import gzip
import zipfile

import pandas as pd
import pytest
import xlsxwriter
import xlwt

from pyutils.readers import delimited, limits
from pyutils.task.errors import InputError
from tests.readers.test_delimited import contents

TABLE = [["patient_id", "age", "size"], ["007", "50", "1.5"], ["12", "61", ""]]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "d-mmm"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
    return path


def test_a_workbook_reads_like_the_text_with_its_own_row_numbers(tmp_path):
    rows = [["Our cohort"], [], TABLE[0], ["007", 50, 1.5], [12, 61.0]]
    path = workbook(tmp_path / "t.xlsx", notes=[["About", "this file"]], data=rows)
    assert contents(path, keys=["patient_id"]) == TABLE
    assert [row.line for row in delimited.open_sheet(path, keys=["patient_id"]).rows] == [4, 5]


def test_an_old_excel_file_reads_like_the_text(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([TABLE[0], ["007", 50, 1.5], [12, 61.0]]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(tmp_path / "t.xls")
    assert contents(tmp_path / "t.xls", keys=["patient_id"]) == TABLE


def test_an_opendocument_file_reads_like_the_text(tmp_path):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>"
        for row in (TABLE[0], ["007", 50, 1.5], [12, 61.0])
    )
    # LibreOffice ends a sheet with its million empty rows.
    rows += '<table:table-row table:number-rows-repeated="1048573"><table:table-cell/></table:table-row>'
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        sheet = f'<office:spreadsheet><table:table table:name="data">{rows}</table:table></office:spreadsheet>'
        archive.writestr(
            "content.xml", f"<office:document-content><office:body>{sheet}</office:body></office:document-content>"
        )
    assert contents(tmp_path / "t.ods", keys=["patient_id"]) == TABLE


def test_a_date_in_a_workbook_is_its_iso_text(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["gene", "a"], [datetime.date(2021, 9, 2), 1]])
    assert contents(path)[1] == ["2021-09-02", "1"]


def test_two_sheets_that_could_be_the_table_are_named(tmp_path):
    with pytest.raises(InputError, match=r"several sheets could be the table \(old, new\)"):
        contents(workbook(tmp_path / "t.xlsx", old=TABLE, new=TABLE), keys=["patient_id"])


def test_parquet_reads_like_the_text_with_its_index_first(tmp_path):
    frame = pd.DataFrame({"patient_id": ["007", "12"], "age": [50, 61], "size": [1.5, None]})
    frame.set_index("patient_id").astype({"size": "float32"}).to_parquet(tmp_path / "t.parquet")
    assert contents(tmp_path / "t.parquet") == TABLE


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz"])
def test_a_damaged_file_is_named(write, name):
    with pytest.raises(InputError, match=f"{name}: .*cannot be read"):
        contents(write(name, b"PK\x03\x04 cut short"))


def test_tables_past_a_limit_are_refused_before_they_are_parsed(tmp_path, write, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"huge\.csv: it has over 3,000,000,000 bytes"):
        contents(tmp_path / "huge.csv")
    with pytest.raises(InputError, match="over 2,000,000 rows"):
        contents(write("long.csv", "a,b\n" * 2_000_001))
    with pytest.raises(InputError, match="over 500,000 columns"):
        contents(write("wide.csv", "a," * 600_000))

    monkeypatch.setattr("pyutils.readers.text.MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="bytes when unpacked"):
        contents(write("bomb.csv.gz", gzip.compress(b"a" * 20_000)))
    monkeypatch.setattr("pyutils.readers.binary.MAX_WORKBOOK_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", "a" * 20_000)
    with pytest.raises(InputError, match="bytes when unpacked"):
        contents(tmp_path / "bomb.xlsx")
