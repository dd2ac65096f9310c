"""A list goes in, and a ranked list comes out."""

import csv
import datetime
import json
from pathlib import Path

import openpyxl
import pytest

import curbside
from curbside.cases import Result
from curbside.cases.results import FindingRead, Impression, Record, Statement
from curbside.errors import StopRun
from curbside.graph import Consultant
from curbside.integrations.batch import Saved
from curbside.integrations.worklist import write_worklist
from curbside.purge import purge
from curbside.reports.worklist import WorklistItem, as_csv, ordered
from curbside.tracing import TraceStore
from tests.dicoms import RAMP, save
from tests.scripted import FOR_THE_PANEL

RECORD = Record(data="made-up", cases=100, auroc=0.9, low=0.8, high=1)


def listed(name="list.csv"):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def entry(name, urgency="review", priority=None, chance=0.1, **more):
    finding = FindingRead(id="effusion", name="effusion", read="possible", probability=chance, record=RECORD)
    brief = Impression(summary="Said.", urgency=urgency, next_step="Do.", priority=priority, findings=[finding])
    return WorklistItem(name, result=Result(case_id=name, impression=brief), columns={"id": name}, **more)


@pytest.fixture
def films(make_film):
    return [make_film(f"films/{number}.png", number) for number in range(3)]


def test_the_order_is_by_urgency_and_then_priority_with_the_unread_first():
    entries = [entry("routine", "routine", 0.9), entry("low", priority=0.2, chance=0.9), entry("old", chance=0.5)]
    entries += [entry("high", priority=1), WorklistItem("unread", error="Bad."), entry("emergency", "emergency", 0.1)]
    entries += [entry("failed", "routine", 0.1, error="A model failed.")]
    assert [e.case_id for e in ordered(entries)] == ["emergency", "unread", "failed", "high", "old", "low", "routine"]


def test_the_columns_and_their_order():
    assert as_csv([entry("a", priority=0.25, chance=0.125)]).splitlines() == [
        "id,urgency,priority,conclusion,chance_effusion,headline,next_step,error,trace_id",
        "a,review,0.25,,0.125,Said.,Do.,,",
    ]


def test_a_wrong_draft_outranks_a_right_one_and_a_study_of_the_last_release_is_listed(tmp_path):
    stored = Path(__file__).parents[1] / "fixtures" / "format-2" / "worklist-study.json"
    old = WorklistItem("old", draft_row=2, result=Saved.model_validate_json(stored.read_bytes()).result)
    right = entry("right", priority=0.99, chance=0.99, draft_row=3)
    right.result.statements = [Statement(finding="effusion", quote="Effusion.", text_says="yes", image_says="yes")]
    write_worklist([right, WorklistItem("", draft_row=4, error="No study."), old], tmp_path, [], False)
    rows = listed("worklist.csv")
    assert [(row["draft_row"], row["priority"]) for row in rows] == [("2", ""), ("4", "1.0"), ("3", "0.99")]
    assert ",".join(rows[0]).startswith(
        "rank,case_id,draft_row,urgency,discrepancies,omissions,disagreement,impression,next_step,warnings,error,trace_id"
    )


def test_a_bad_image_costs_one_row(cli, films):
    films[1].write_bytes(b"not an image")
    Path("cases.csv").write_text(
        "Accession,Image,History,Prior\n00123,films/0.png,,\n00124,films/1.png,,\n00125,gone.png,Sats 80% on air.,\n"
        "00126,,,\n00127,films/2.png,,lost.png\nExported from the RIS\n"
    )
    code, out, errors = cli("consult", "cases.csv", "--csv", "list.csv", "--json", "--report", "list.html")
    rows, lines = listed(), [Result.model_validate_json(line) for line in out.splitlines()]
    assert (code, [row["Accession"] for row in rows]) == (2, ["00125", "00124", "00126", "00127", "00123"])
    assert list(rows[0])[:7] == ["Accession", "Image", "History", "Prior", "urgency", "priority", "conclusion"]
    assert [row["urgency"] for row in rows[:4]] == ["emergency", "review", "review", "review"]
    assert {(row["conclusion"], float(row["priority"]), row["trace_id"]) for row in rows[:4]} == {("not read", 1, "")}
    assert ("not an image" in rows[1]["error"], rows[4]["error"], "00124 was not read" in errors) == (True, "", True)
    assert [line.metadata for line in lines] == [{"Accession": f"0012{n}"} for n in range(3, 8)]
    assert (lines[0].trace_id, lines[1].errors) == (rows[4]["trace_id"], [rows[1]["error"]])
    assert Path("list.html").read_text().count('id="case-') == 5


def test_the_terminal_ends_with_the_ranked_table(cli, films):
    Path("cases.csv").write_text("id,image,history\nquiet,films/0.png,\nsick,films/1.png,Sats 80% on air.\n")
    code, out, _ = cli("consult", "cases.csv")
    rows = [line.split()[:2] for line in out.rpartition("Worklist")[2].splitlines()[2:4]]
    assert (code, rows) == (0, [["1", "sick"], ["2", "quiet"]])


@pytest.mark.parametrize(("fault", "unread"), [(ValueError("Broke."), ["c1"]), (StopRun("Spent."), ["c1", "c2"])])
def test_a_case_that_fails_in_the_run_is_listed(cli, film_cases, monkeypatch, fault, unread):
    consult = Consultant.consult

    def failing(self, referral, **options):
        if referral.case_id == "c1":
            raise fault
        return consult(self, referral, **options)

    monkeypatch.setattr(Consultant, "consult", failing)
    code, out, _ = cli("consult", film_cases(3), "--csv", "list.csv", "--json")
    assert (code, len(out.splitlines())) == (1, 3)
    assert [row["id"] for row in listed()[: len(unread)] if str(fault) in row["error"]] == unread
    assert sum(bool(row["trace_id"]) for row in listed()) == 3 - len(unread)


def test_clashes_formulas_and_escapes(cli, films):
    head = "id,image,priority,priority (yours),Urgency,=Sum,Change"
    Path("cases.csv").write_text(f"{head}\na\x1b[2J,films/0.png,P1,P2,soon,\x1b[0m=1+1,-5\nb,films/1.png\n")
    _, out, errors = cli("consult", "cases.csv", "--csv", "list.csv", "--report", "list.html")
    row = next(row for row in listed() if row["id"] == "a")
    assert list(row.items())[2:7] == [
        ("priority (yours) (yours)", "P1"), ("priority (yours)", "P2"), ("Urgency", "soon"), ("'=Sum", "'=1+1"),
        ("Change", "-5"),
    ]  # fmt: skip
    assert "\x1b" not in out + errors + Path("list.csv").read_text() + Path("list.html").read_text()
    assert cli("consult", "cases.csv", "--csv", "cases.csv")[0] == 2
    assert cli("consult", "cases.csv", "--csv", "x", "--report", "x")[0] == 2


def test_a_workbooks_values_come_back_as_it_shows_them(cli, films):
    book = openpyxl.Workbook()
    book.active.append(["Accession No.", "Seen", "Image"])
    book.active.append([123, datetime.date(2026, 1, 5), "films/0.png"])
    book.active["A2"].number_format = "00000"
    book.save("cases.xlsx")
    assert cli("consult", "cases.xlsx", "--csv", "list.csv")[0] == 0
    assert list(listed()[0].items())[:2] == [("Accession No.", "00123"), ("Seen", "2026-01-05")]


def test_a_folder_is_a_case_for_each_image_and_study(cli, films):
    for name, patient in (("a1", "1"), ("a2", "1"), ("b", "2")):
        pixels = RAMP.T.copy() if name == "a2" else RAMP
        save(Path("films/pacs") / name, pixels, PatientID=patient, StudyInstanceUID=f"1.2.{patient}")
    Path("films/scan.gif").write_bytes(b"GIF89a")
    Path("films/notes.txt").write_text("Not a case.")
    code, out, _ = cli("consult", "films", "--csv", "films/list.csv", "--json")
    images = {line["metadata"]["file"]: len(line["images"]) for line in map(json.loads, out.splitlines())}
    assert images == {"0.png": 1, "1.png": 1, "2.png": 1, "scan.gif": 0, "pacs/a1 and 1 more": 2, "pacs/b": 1}
    assert (code, listed("films/list.csv")[0]["file"]) == (2, "scan.gif")


def test_a_folder_that_is_one_study_is_one_case(cli, films):
    save(Path("films/a"))
    save(Path("films/b"), RAMP.T.copy())
    code, out, _ = cli("consult", "films", "--json")
    assert (code, len(json.loads(out)["images"])) == (0, 2)


def test_metadata_comes_back_every_way_and_reaches_no_model_or_store(config, films, model, home):
    Path("one.csv").write_text("Accession,image\nZQXJKV17,films/0.png\n")
    (case,) = curbside.read_cases("one.csv")
    consultant, graph, own = Consultant(config), curbside.build_graph(config), {"Accession": "ZQXJKV17"}
    assert curbside.consult("one.csv", config).metadata == consultant.consult(consultant.admit(case)).metadata == own
    assert graph.invoke({"case": {"images": films[:1], "metadata": own}})["result"]["metadata"] == own
    assert list(graph.stream(case, stream_mode=["updates"]))[-1][1]["report"]["result"]["metadata"] == own
    consultant.consult({"images": films[:1], "questions": [FOR_THE_PANEL], "metadata": own})
    assert model.calls and "ZQXJKV" not in repr(model.calls)
    assert not [file for file in home.rglob("*") if file.is_file() and b"ZQXJKV" in file.read_bytes()]


def test_consults_with_no_id_get_one_each_and_are_purged_alone(cli, config, films, home):
    Path("day.csv").write_text("image\nfilms/0.png\nfilms/1.png\n")
    ids = [curbside.consult({"images": films[:1]}, config).case_id for _ in range(3)]
    ids += [
        json.loads(line)["case_id"] for _ in range(2) for line in cli("consult", "day.csv", "--json")[1].splitlines()
    ]
    assert (len(set(ids)), purge(config, ids[0])["traces"], purge(config, ids[3])["traces"]) == (7, 1, 1)
    assert {trace.case_id for trace in TraceStore(home).recent(-1)} == set(ids) - {ids[0], ids[3]}
    assert curbside.Case(images=[]).id == "case"
    assert curbside.consult({"id": "case-1", "images": films[:1]}, config).case_id == "case-1"


def test_a_consult_with_no_id_resumes_under_its_first(config, film, home):
    def interrupt(agent):
        if agent == "reasoning":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Consultant(config).consult({"images": [film]}, progress=interrupt)
    result = curbside.consult({"images": [film], "metadata": {"Ward": 3}}, config)
    assert ("was resumed" in result.warnings[-1], result.metadata) == (True, {"Ward": 3})
    assert [trace.case_id for trace in TraceStore(home).recent(-1)] == [result.case_id] * 2
