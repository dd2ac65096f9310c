"""Studies, worklists and structured reports, against a real Orthanc."""

import csv
import json
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pydicom
import pytest

from curbside.cases.demo import demo_case
from curbside.cases.files import to_case
from curbside.cases.images import read_image
from curbside.cases.results import ImageRegion, Mark
from curbside.graph import Consultant
from curbside.integrations.structured_report import write_report
from curbside.tracing import TraceStore
from tests.dicoms import RAMP, dicom, item, save
from tests.orthanc import Orthanc
from tests.programs import need
from tests.servers import mock

NAME, UID = "Zqxname^Tëst", "1.2.826.0.1.99887766"


@cache
def chest():
    """The demo's film, which shows nodules and no effusion."""
    return np.asarray(read_image(demo_case().images[0]).within(512))


def film(number):
    header = {"StudyInstanceUID": f"{UID}.{number}", "SeriesInstanceUID": f"{UID}.{number}.1", "StudyDate": "20260105"}
    header |= {"AccessionNumber": f"ZQXACC{number}", "PatientID": f"ZQXID{number}", "PatientName": NAME}
    pixels = chest()[number:]
    return dicom(pixels, SpecificCharacterSet="ISO_IR 100", BodyPartExamined="CHEST", **header)


@pytest.fixture
def pacs(tmp_path, request):
    server = Orthanc(tmp_path, **getattr(request, "param", {}))
    server.start()
    yield server
    server.kill()


def worklist():
    return list(csv.DictReader(Path("list/worklist.csv").open(encoding="utf-8")))


def test_a_worklist_is_sorted_survives_a_bad_study_and_a_dead_server_and_holds_no_identifier(cli, pacs, home):
    broken = film(4)
    broken.PixelData = broken.PixelData[:64]
    for data in (film(1), film(2), film(3), broken):
        pacs.store(data)
    drafts = ["Lung nodules.", "No nodules.", "Sats 80% on air.", "Normal.", "Normal."]
    rows = [f"ZQXACC{number},{text},x" for number, text in enumerate(drafts, 1)]
    Path("drafts.csv").write_text("\n".join(["Accession No.,Draft report,Ward", *rows]))
    command = ["pacs", "worklist", pacs.url, "--drafts", "drafts.csv", "--out", "list"]

    code, output, _ = cli(*command, "--query", "studydate=20260101-")
    assert (code, "Not fully read: 2" in output, "not read: Ward" in output) == (1, True, True)
    assert [(row["draft_row"], row["urgency"]) for row in worklist()] == [
        ("4", "emergency"), ("3", "review"), ("5", "not read"), ("6", "not read"), ("2", "review"),
    ]  # fmt: skip
    assert "No nodules." in worklist()[1]["disagreement"]
    files = [file for folder in (home, Path("list")) for file in folder.rglob("*") if file.is_file()]
    private = [b"zqxacc", b"zqxid", b"zqxname", UID.encode()]  # "zqx" alone turns up by chance in a film's base64
    assert not [file for file in files if any(word in file.read_bytes().lower() for word in private)]

    pacs.kill()
    assert "did not answer" in cli(*command)[2]
    pacs.start()
    consults = len(TraceStore(home).recent())
    assert "Kept from an earlier run: 3" in cli(*command, "--study-uid")[1]
    assert (len(TraceStore(home).recent()), worklist()[0]["study_uid"]) == (consults, f"{UID}.3")
    Path("drafts.csv").write_text(Path("drafts.csv").read_text().replace("Sats 80% on air.", "Feels well."))
    assert "Kept from an earlier run: 2" in cli(*command)[1]


def test_a_draft_never_goes_to_a_doubtful_study_and_its_emergency_is_not_lost(cli, pacs):
    twin = film(2)
    twin.AccessionNumber = "ZQXACC1"
    for data in (film(1), twin, film(3)):
        pacs.store(data)
    rows = ["accession,study_uid,report", "ZQXACC1,,No effusion.", f"ZQXACC9,{UID}.3,Clear.", "ZQXACC8,,Sats 80%."]
    Path("drafts.csv").write_text("\n".join(rows))
    assert cli("pacs", "worklist", pacs.url, "--drafts", "drafts.csv", "--out", "list")[0] == 1
    assert [(row["draft_row"], row["urgency"]) for row in worklist() if row["error"]] == [
        ("4", "emergency"), ("2", "not read"), ("3", "not read"),
    ]  # fmt: skip
    assert worklist()[0]["draft_row"] == "4"
    assert [row["draft_row"] for row in worklist() if not row["error"]] == [""] * 3


def test_a_server_that_dies_in_a_batch_leaves_the_rest_listed_as_not_read(cli, pacs, monkeypatch):
    for number in range(4):
        pacs.store(film(number))
    consult = Consultant.consult

    def consult_and_kill(*given, **more):
        result = consult(*given, **more)
        pacs.kill()
        return result

    monkeypatch.setattr(Consultant, "consult", consult_and_kill)
    assert cli("pacs", "worklist", pacs.url, "--query", "StudyDate=20260105", "--out", "list")[0] == 1
    assert [row["urgency"] == "not read" for row in worklist()] == [True, True, True, False]


@pytest.mark.parametrize(("pacs", "code"), [({"LimitFindResults": 3}, 1), ({}, 0)], indirect=["pacs"])
def test_a_server_that_caps_its_lists_in_silence_is_found_out(cli, pacs, code):
    for number in range(6):
        data = film(number)
        data.StudyTime = f"1{number}0000"
        pacs.store(data)
    ended, output, _ = cli("pacs", "worklist", pacs.url, "--query", "StudyDate=20260105", "--out", "list")
    assert (ended, "may be incomplete" in output) == (code, bool(code))


def values_in(node):
    """Each coded value of a report, under its concept's meaning."""
    for child in node.get("ContentSequence", []):
        if child.ValueType == "CODE":
            yield child.ConceptNameCodeSequence[0].CodeMeaning, child.ConceptCodeSequence[0].CodeMeaning
        yield from values_in(child)


def check_with_validators(path):
    for program in ("dsrdump", "dciodvfy"):
        done = subprocess.run([need(program), path], capture_output=True, text=True, errors="replace")
        faults = [line for line in done.stderr.splitlines() if line.startswith(("E:", "F:", "Error"))]
        assert (done.returncode, faults) == (0, []), done.stderr


def test_a_report_joins_its_study_and_an_abstention_is_not_absent(cli, pacs):
    study = pacs.store(film(1))
    code, output, _ = cli("pacs", "consult", pacs.url, f"{UID}.1", "--sr", "sr.dcm", "--json", "--study-uid")
    assert (code, json.loads(output)["study_uid"]) == (0, f"{UID}.1")
    report = pydicom.dcmread("sr.dcm")
    assert (report.VerificationFlag, report.PreliminaryFlag, report.PatientName) == ("UNVERIFIED", "PRELIMINARY", NAME)
    said = dict(values_in(report))
    assert [said[name] for name in ("Lung nodule or mass", "Pneumothorax", "Pulmonary edema")] == [
        "Present",
        "Presence Undetermined",
        "Not detected",
    ]
    assert "Absent" not in said.values()
    check_with_validators("sr.dcm")
    assert len(pacs.client.get("/instances").json()) == 1
    assert pacs.store(Path("sr.dcm").read_bytes()) == study
    assert cli("pacs", "consult", pacs.url, f"{UID}.1")[0] == 0


def test_a_region_is_in_the_source_images_own_pixels(config, tmp_path):
    case = to_case({"images": [save(tmp_path / "film", RAMP[:32], PixelSpacing=[2, 1], BodyPartExamined="CHEST")]})
    result = Consultant(config).consult(case)
    box = ImageRegion(box=[0.25, 0.5, 0.75, 1], peak=[0.5, 0.75])
    result.impression.marks = [Mark(finding="pleural effusion", sure=True, regions=[box])]
    write_report(case, result, tmp_path / "sr.dcm")
    (points,) = [e.value for e in pydicom.dcmread(tmp_path / "sr.dcm").iterall() if e.keyword == "GraphicData"]
    assert points[:6] == [16, 16, 48, 16, 48, 32]
    check_with_validators(tmp_path / "sr.dcm")


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_sloppy_header_in_latin_1_makes_a_valid_report(cli, tmp_path):
    sloppy = {"PatientSex": "FEMALE", "PatientBirthDate": "00000000", "StudyTime": "18:50:59", "PatientWeight": "72.5"}
    procedure = item(CodeValue="1", CodingSchemeDesignator="99X", CodeMeaning="Röntgen Thorax")
    header = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": NAME, "ProcedureCodeSequence": [procedure]}
    source = save(tmp_path / "film", chest(), StudyDate="20260105", ImageComments="xxxxxx", **header, **sloppy)
    source.write_bytes(source.read_bytes().replace(b"72.5", b"72,5").replace(b"LT\x06\x00xxx", b"FD\x06\x00xxx"))
    assert cli("consult", source, "--sr", "sr.dcm")[0] == 0
    report = pydicom.dcmread("sr.dcm")
    assert [keyword for keyword in sloppy if report.get(keyword)] == []
    assert (report.PatientName, report.StudyDate) == (NAME, "20260105")
    assert report.ProcedureCodeSequence[0].CodeMeaning == "Röntgen Thorax"
    assert b"PatientSex, " in Path("sr.dcm").read_bytes()
    check_with_validators("sr.dcm")


def test_a_header_that_can_make_no_report_is_refused_before_any_model_runs(cli, tmp_path, home):
    code, _, errors = cli("consult", save(tmp_path / "film", SOPClassUID="1.2.3.4"), "--sr", "sr.dcm")
    assert (code, "not valid enough" in errors, TraceStore(home).recent()) == (2, True, [])


def test_a_report_needs_a_dicom_source_and_says_so_before_any_model_runs(cli, make_film, home):
    code, _, errors = cli("consult", make_film(), "--sr", "sr.dcm")
    assert (code, "needs a DICOM image" in errors, TraceStore(home).recent()) == (2, True, [])


def test_another_host_a_redirect_and_a_refusal(cli, monkeypatch):
    assert "--allow-remote" in cli("pacs", "consult", "https://pacs.example.invalid/web", "1.2")[2]
    monkeypatch.setenv("CURBSIDE_PACS_TOKEN", "a-token")
    with mock(lambda _: []) as elsewhere, mock(lambda _: (302, {}, {"location": elsewhere.url})) as server:
        assert "not followed" in cli("pacs", "consult", server.url, "1.2")[2]
        server.respond = lambda _: (401, {}, {})
        assert "CURBSIDE_PACS_TOKEN" in cli("pacs", "consult", server.url, "1.2")[2]
    assert (elsewhere.seen, server.seen[0].headers["authorization"]) == ([], "Bearer a-token")
