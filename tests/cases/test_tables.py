import datetime
import json

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from curbside import InputError, load_config, read_cases
from curbside.reports.document import to_csv

CLEAN = [
    ["id", "images", "history", "question", "options", "gold", "prior", "prior_date"],
    ["1", "scans/a.png", "Café worker, coughs; 3 weeks", "Is it a CT?", "yes|no", "yes", "Normal.", "2026-03-14"],
    ["1", "", "", "Which side?", "left|right", "left", "", ""],
]
reuse = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def clean(tmp_path, make_image):
    make_image("scans/a.png")
    (tmp_path / "clean.csv").write_text(to_csv(CLEAN[0], CLEAN[1:]))
    (case,) = read_cases(tmp_path / "clean.csv")
    assert [question.gold for question in case.questions] == [["yes"], ["left"]]
    return case


@reuse
@given(
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([str.upper, str.title, lambda name: f" {name.replace('_', ' ')} "]),
    st.sampled_from(["14/03/2026", "March 14, 2026", "14.3.2026"]),
    st.sampled_from(["scans\\a.png", "Scans\\A.PNG", "C:\\Users\\x\\scans\\a.png"]),
    st.booleans(),
)
def test_a_file_as_people_save_it_is_the_clean_one(tmp_path, clean, separator, encoding, spell, date, path, title):
    first = ["1", path, *CLEAN[1][2:5], "Yes", "Normal.", date]
    rows = [["Our cases"], []] * title + [list(map(spell, CLEAN[0])), first, [""] * 8, CLEAN[2], []]
    text = "\r\n".join(separator.join(f'"{cell}"' for cell in row) for row in rows)
    (tmp_path / "messy.csv").write_bytes(text.encode(encoding))
    assert read_cases(tmp_path / "messy.csv") == [clean]


def test_a_workbook_with_typed_cells(tmp_path, clean):
    book = openpyxl.Workbook()
    for row in [
        ["Title"],
        CLEAN[0],
        [1, *CLEAN[1][1:5], True, "Normal.", datetime.datetime(2026, 3, 14)],
        [],
        CLEAN[2],
    ]:
        book.active.append(row)
    book.save(tmp_path / "cases.xlsx")
    assert read_cases(tmp_path / "cases.xlsx") == [clean]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("images,prior,prior_date\na.png,Normal,03/02/2026", "could be 2026-02-03 or 2026-03-02"),
        ("images,histroy\na.png,Cough", "meant to be `history`"),
        ("image,images\na.png,b.png", "two columns"),
        ("id,images\n1,a.png\n1,b.png", "row 3: `images` differs"),
        ("images,history\na.png,Cough, fever", "no column name"),
        ('images,history\na.png,"Cough', "quotes"),
        ("id,question\n1,Why?", "`images` column"),
    ],
)
def test_an_ambiguity_is_named(tmp_path, text, cause):
    (tmp_path / "cases.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_cases(tmp_path / "cases.csv")


@reuse
@given(
    st.sampled_from(["csv", "json", "jsonl", "xlsx"]),
    st.sampled_from([b"", b"images,question\n", b'{"images": ']),
    st.binary(max_size=60),
)
def test_any_bytes_give_cases_or_a_message(tmp_path, suffix, start, rest):
    path = tmp_path / f"cases.{suffix}"
    path.write_bytes(start + rest)
    try:
        assert read_cases(path)
    except InputError as error:
        assert path.name in str(error)


def test_json_and_settings_in_any_letter_case(tmp_path):
    (tmp_path / "c.json").write_text(
        json.dumps({"ID": "a", "Images": ["x"], "Patient ID": 7, "Questions": [{"Text": "Why?"}]})
    )
    (case,) = read_cases(tmp_path / "c.json")
    assert (case.id, case.patient_id, case.questions[0].text) == ("a", "7", "Why?")
    (tmp_path / "s.toml").write_text("Reflect-Below = 0.5\r\n[Knowledge]\r\nMin_Score = 1\r\n", "utf-16")
    config = load_config(tmp_path / "s.toml")
    assert (config.reflect_below, config.knowledge.min_score) == (0.5, 1)


def test_exported_csv_runs_no_formula():
    assert to_csv(["=a"], [["+1"], [" @x"], [-1], ["ok"]]).split() == ["'=a", "'+1", "'", "@x", "-1", "ok"]
