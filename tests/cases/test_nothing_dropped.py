"""Case files and priors as other people write them."""

import json
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from curbside import Case, InputError, load_dataset, read_cases
from curbside.cases.files import read_priors


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def workbook(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save("cases.xlsx")
    return Path("cases.xlsx")


@pytest.mark.parametrize("name", ["Patient history", "Medical History", "Clinical notes", "HPI", "Reason for exam"])
def test_other_names_for_the_history_are_read(name):
    (case,) = read_cases(
        written("c.csv", f"images,{name},Prior reports,question,Correct answer\na,Bleeds,Old,Is it?,Y")
    )
    assert ("Bleeds" in case.history, case.priors[0].text, case.questions[0].gold) == (True, "Old", ["yes"])


def test_an_unused_column_is_named_in_the_result(cli, film):
    code, output, _ = cli("consult", written("c.csv", f"images,Ward remark\n{film.name},looks grey"), "--json")
    assert code == 0
    assert any("Ward remark" in warning for warning in json.loads(output)["warnings"])


def test_labels_are_yes_or_no_in_any_spelling_and_an_impossible_one_is_refused(film):
    def labelled(*labels):
        rows = [f"c{n},{film.name},radiology,Is there an effusion?,{label}" for n, label in enumerate(labels)]
        return written("c.csv", "\n".join(["id,images,specialty,question,gold", *rows]))

    cases = load_dataset(labelled("Y", "n", "TRUE", "False", 1, 0)).cases
    assert [case.questions[0].gold for case in cases] == [["yes"], ["no"]] * 3
    with pytest.raises(InputError, match="'maybe' is none of"):
        load_dataset(labelled("maybe"))


def test_a_sheets_stated_size_is_not_believed():
    path = workbook([["id", "images"], *([f"c{n}", "a.png"] for n in range(4))])
    with zipfile.ZipFile(path) as sound, zipfile.ZipFile("stale.xlsx", "w") as stale:
        for name in sound.namelist():
            stale.writestr(name, sound.read(name).replace(b'ref="A1:B5"', b'ref="A1:B2"'))
    assert len(read_cases("stale.xlsx")) == 4
    (case,) = read_cases(workbook([["images"], ["a.png"]], lambda sheet: sheet.cell(1_000_000, 16_000, "stray")))
    assert "1000000" in case.unread[0]


def test_merged_cells_totals_and_escapes():
    rows = [["id", "images", "history", "question"], ["c", "a.png", "Itch._x000D_\nPain.", "A?"], [None] * 3 + ["B?"]]
    (case,) = read_cases(workbook([*rows, ["Total", None, None, 2]], lambda sheet: sheet.merge_cells("A2:A3")))
    assert (case.history, len(case.questions)) == ("Itch.\nPain.", 2)
    assert case.unread == ["Rows that hold no case, and were left out: 4."]


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("p.rtf", r"{\rtf1\ansi{\fonttbl\f0 Arial;}\f0 Film\par No\~mass.\par}", "Film\nNo mass."),
        ("p.txt", "<html><body><p>No <s>large</s> mass.</p></body></html>", "No mass."),
        ("p.txt", "5 µm, ".encode() + "café".encode("cp1252"), "5 µm, café"),
        ("p.json", '{"title": null, "text": "No mass."}', "No mass."),
    ],
)
def test_a_prior_gives_its_text(name, content, text):
    assert [prior.text for prior in read_priors(written(name, content))] == [text]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[" * 50_000 + "]" * 50_000, "nested too deeply"),
        ('{"images": [], "history": "a", "history": "b"}', "given twice"),
        (json.dumps({"images": ["a\x1b[2J.png"]}), r"a\x1b[2J"),
    ],
    ids=["deep", "twice", "escape"],
)
def test_hostile_json_gets_a_plain_refusal(cli, content, message):
    code, _, errors = cli("consult", written("c.json", content))
    assert (code, message in errors, "\x1b" in errors) == (2, True, False)


def test_struck_out_words_unsaved_formulas_and_hidden_rows_are_named():
    def change(sheet):
        sheet["B2"].font, sheet.row_dimensions[3].hidden = Font(strike=True), True

    with pytest.raises(InputError, match="struck-out"):
        read_cases(workbook([["images"], [CellRichText(TextBlock(InlineFont(strike=True), "a"), "b.png")]]))
    first, _ = read_cases(workbook([["images", "history"], ["a.png", "No fever"], ["b.png", '=B2&"!"']], change))
    assert first.history == ""
    assert [note.partition(": ")[2] for note in first.unread] == [f"{at}, on sheet Sheet." for at in ("B2", "B3", "3")]


def test_a_prior_column_may_name_a_file(film):
    written("old.txt", "No mass.")
    (case,) = read_cases(written("c.csv", f"id,images,prior\nc,a.png,old.txt\nc,,{film.name}"))
    assert [(prior.text, bool(prior.image)) for prior in case.priors] == [("No mass.", False), ("", True)]
    with pytest.raises(InputError, match=r"missing\.txt"):
        read_cases(written("c.csv", "images,prior\na.png,missing.txt"))


def test_rtf_keeps_its_powers_and_is_refused_where_it_would_be_misread():
    def read(body):
        return read_priors(written("p.rtf", r"{\rtf1{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}}\f0 " + body + "}"))

    assert read(r"10{\super 9}/L")[0].text == "10⁹/L"
    for body in (r"{\v No }effusion", r"50 {\f1 m}g", r"{\f1\'b3} 8 mm"):
        with pytest.raises(InputError, match="plain text"):
            read(body)


@pytest.mark.parametrize(
    "escape", ["\x1b[31m", "\x1b[2J", "\x1b]0;title\x07", "\x1b]8;;x\x1b\\", "\x9b1m", "\x1b(B", "\x07\x00\x7f"]
)
def test_an_escape_is_dropped_wherever_text_enters_a_case(escape):
    def record(mark):
        text = f"Coughs {mark}blood"
        question = {"id": text, "text": text, "options": [text, "no"], "metadata": {text: text}}
        return {
            **dict.fromkeys(["id", "patient_id", "history"], text),
            "images": [],
            "priors": [{"title": text, "text": text}],
            "questions": [question],
            "metadata": {text: [text, 1]},
        }

    assert Case(**record(escape)).model_dump() == Case(**record("")).model_dump()


def test_a_control_that_parts_two_words_still_does_and_rtf_hides_none():
    case = Case(images=[], history="No fever\x0cCough\r\n\tPain", priors=[r"{\rtf1 No \'1b[1mmass}"])
    assert (case.history, case.priors[0].text) == ("No fever\nCough\n\tPain", "No mass")
    assert Case(images=[], history="no cough\x00stridor").history == "no cough stridor"


def test_no_escape_of_a_table_reaches_any_output_and_its_sign_is_quoted(cli, film):
    red = "\x1b[31m"
    rows = f"id,images,history,{red}Ward\n{red}c1,{film.name},Coughing up {red}blood.,{red}North"
    (case,) = read_cases(written("c.csv", rows))
    assert (case.origin.cells["Ward"], case.own_metadata()) == ("North", {"Ward": "North"})
    _, output, errors = cli("consult", "c.csv", "--json", "--csv", "list.csv", "--report", "list.html")
    assert json.loads(output)["red_flags"][0]["quote"] == "Coughing up blood."
    assert "[31m" not in output + errors + Path("list.csv").read_text() + Path("list.html").read_text()
