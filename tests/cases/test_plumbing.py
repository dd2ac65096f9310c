"""Text and tables, however they were saved."""

import codecs
import csv
import gzip
from pathlib import Path

import pytest
from bs4 import dammit

from curbside import InputError
from curbside.cases.tables import read_table
from curbside.storage import read_text

NOTE = "Café worker’s mole: 5 µm – 38 °C.\nNo “mass”."


def saved(content, name="file.txt"):
    Path(name).write_bytes(content)
    return Path(name)


@pytest.fixture(autouse=True)
def no_statistical_guess(monkeypatch):
    monkeypatch.setattr(dammit, "_chardet_dammit", lambda data: pytest.fail("a detector was asked"))


@pytest.mark.parametrize(
    ("content", "text"),
    [
        *((NOTE.encode(encoding), NOTE) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        (codecs.BOM_UTF16_BE + NOTE.encode("utf-16-be"), NOTE),
        (NOTE.replace("\n", "\r").encode("cp1252"), NOTE),
        (f"≥ {NOTE} ".encode("utf-8-sig") + NOTE.encode("cp1252"), f"≥ {NOTE} {NOTE}"),
        ("É".encode("cp1252"), "É"),
        ("café".encode().decode("cp1252").encode(), "café"),
        (b"", ""),
        ("".encode("utf-16"), ""),
    ],
)
def test_text_in_each_encoding(content, text):
    assert read_text(saved(content)) == text


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("koi8-r", "koi8-r", "Кожа"),
        ("iso-2022-jp", "iso-2022-jp", "皮膚"),
        ("iso-8859-1", "utf-8", "på"),
        ("iso-8859-1", "cp1252", NOTE),
        ("utf-8", "cp1252", NOTE),
        ("utf-16", "cp1252", "café"),
    ],
)
def test_a_page_with_a_true_or_a_mistaken_charset(declared, encoding, text):
    page = f'<meta charset="{declared}"><p>{text}</p>'
    assert read_text(saved(page.encode(encoding)), is_html=True) == page


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0", b"%PDF-1.7", "皮膚、".encode("shift-jis")])
def test_what_is_no_text_of_a_known_kind_is_refused(content):
    with pytest.raises(InputError, match=r"file\.txt: not a text file"):
        read_text(saved(content))


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", ["", "sep={}\n", "Export, 3 May; ward 4\n\n"])
@pytest.mark.parametrize(
    "rows",
    [
        [["image", "Effusion (0=no; 1=yes)"], ["a.png", "1"], ["b.png", "0"]],
        [["id", "image", "Age, years"], ["1", "a.png", "1,5"]],
        [["image", "history"], ["a.png", "Says, 'no', and; \"left\",\nat once"], ["b.png"]],
        [["Two\nlines", "image"], ["x", "a.png|b.png|c.png"]],
    ],
)
def test_a_table_with_each_separator_under_any_title(separator, title, rows):
    with Path("table.csv").open("w", newline="") as file:
        file.write(title.format(separator))
        csv.writer(file, delimiter=separator).writerows(rows)
    sheet = read_table(Path("table.csv"), lambda row: "image" in row)
    assert [sheet.header, *sheet.rows.values()] == rows


def test_one_column_is_not_split_and_may_be_gzipped():
    sheet = read_table(saved(gzip.compress(b"images\n" + b"a.png|b.png\n" * 20), "table.csv.gz"))
    assert list(sheet.records()) == [{"images": "a.png|b.png"}] * 20
