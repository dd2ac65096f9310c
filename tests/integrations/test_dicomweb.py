"""A PACS that is busy, sloppy or short of features, as a mock on loopback."""

import io
import json
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from pydicom import dcmread, uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate

from curbside.integrations.pacs import Pacs
from tests.integrations.test_pacs import UID, film, worklist
from tests.servers import mock

COUNT, WEIGHT = "00201208", "00101030"
MORE = '299 pacs: "There are 3 additional results that can be requested"'


def another_view(number):
    data = film(number)
    data.PixelData = data.pixel_array[:, ::-1].tobytes()
    return data


def as_file(data):
    data.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def multipart(content):
    body = b"--edge\r\nContent-Type: application/dicom\r\n\r\n" + content + b"\r\n--edge--\r\n"
    return 200, body, {"content-type": 'multipart/related; type="application/dicom"; boundary=edge'}


class Archive:
    """It keeps to the standard. A test replaces the method that is to break it."""

    def __init__(self, films):
        self.films = list(films)

    def __call__(self, request):
        address = urlsplit(request.path)
        query, parts = dict(parse_qsl(address.query)), address.path.split("/")[2:]
        if not parts:
            return self.search(query)
        films = [data for data in self.films if data.StudyInstanceUID == parts[0]]
        if parts[1:] == ["metadata"]:
            return self.study_metadata(films)
        if parts[1:] == ["series"]:
            return list({d.SeriesInstanceUID: self.header(d) for d in films}.values())[int(query["offset"]) :]
        if parts[-1] == "metadata":
            return [self.header(data) for data in films if data.SeriesInstanceUID == parts[2]]
        return self.instance(next(d for d in films if d.SOPInstanceUID == parts[-1]), request.headers["accept"])

    def header(self, data):
        return {tag: value for tag, value in data.to_json_dict().items() if tag != "7FE00010"}

    def rows(self):
        return list({data.StudyInstanceUID: self.header(data) for data in self.films}.values())

    def search(self, query):
        return self.rows()[int(query["offset"]) :]

    def study_metadata(self, films):
        return [self.header(data) for data in films]

    def instance(self, data, accept):
        return multipart(as_file(data))


@pytest.fixture
def archive():
    return Archive(film(number) for number in range(5))


@pytest.fixture
def server(archive):
    with mock(archive) as server:
        yield server


@pytest.fixture
def run(cli, server):
    def run(query="StudyDate=20260105"):
        code, output, errors = cli("pacs", "worklist", server.url, "--query", query, "--out", "list")
        return code, " ".join((output + errors).split())

    return run


def read():
    return sum(bool(row["trace_id"]) for row in worklist())


def says_everywhere(output, words):
    return [words in text for text in (output, Path("list/worklist.html").read_text(), worklist()[0]["error"])]


@pytest.mark.parametrize("fault", ["ignores the offset", "and does not warn", "hides the rest", "shuffles"])
def test_a_worklist_that_may_be_incomplete_says_so_everywhere_and_fails(run, archive, fault):
    rows = archive.rows()
    archive.search = {
        "ignores the offset": lambda query: (200, rows[:2], {"warning": MORE}),
        "and does not warn": lambda query: rows[:2],
        "hides the rest": lambda query: (200, rows[:2], {"warning": MORE}) if query["offset"] == "0" else [],
        "shuffles": lambda query: {"0": rows[:2], "2": rows[1:3]}.get(query["offset"], []),
    }[fault]
    code, output = run()
    assert (code, says_everywhere(output, "may be incomplete")) == (1, [True] * 3)
    assert read() == (3 if fault == "shuffles" else 2)


def test_a_server_that_pages_as_the_standard_says_raises_no_doubt(run, archive, server):
    def search(query):
        rest = archive.rows()[int(query["offset"]) :]
        return (200, rest[:2], {"warning": MORE} if rest[2:] else {}) if rest else (204, b"", {})

    archive.search = search
    code, output = run()
    assert (code, len(worklist()), read(), "incomplete" in output, "ignored" in output) == (0, 5, 5, False, False)
    assert server.seen[0].headers["host"] == server.url.removeprefix("http://")


def test_a_warning_is_passed_on_without_the_querys_values_even_if_nothing_was_found(run, archive):
    archive.search = lambda query: (200, [], {"warning": '299 pacs: "Ignored query parameter PatientID=ZQXID1"'})
    code, output = run("PatientID=ZQXID1")
    assert (code, says_everywhere(output, "Ignored query parameter PatientID")) == (1, [True] * 3)
    assert "ZQX" not in output


@pytest.mark.parametrize(
    ("query", "doubted"),
    [
        ("BodyPartExamined=HEAD", 5),
        ("StudyDescription=Chest", 5),
        ("StudyDate=20260106-", 5),
        ("AccessionNumber=ZQXACC1", 4),
        ("StudyDate=-20260105", 0),
        ("PatientName=zqx*", 0),
    ],
)
def test_studies_that_do_not_match_the_query_are_counted(server, config, query, doubted):
    found = Pacs(server.url, config).search(dict([query.split("=")]))
    assert len(found.studies) == 5
    assert [note.endswith(f": {doubted}.") for note in found.notes] == [True] * bool(doubted)


@pytest.mark.parametrize("counts", [True, False])
def test_a_study_that_has_grown_is_read_again(run, archive, counts):
    def search(query):
        count = {COUNT: {"vr": "IS", "Value": [len(archive.films)]}} if counts and "includefield" in query else {}
        return [row | count for row in archive.rows()[int(query["offset"]) :]]

    archive.films, archive.search = [film(1)], search
    run()
    assert "Kept from an earlier run: 1" in run()[1]
    archive.films.append(another_view(1))
    assert "Kept" not in run()[1]


@pytest.mark.parametrize("value", [["72,5"], [""], None])
def test_a_malformed_attribute_costs_only_itself(run, archive, value):
    sound = archive.header
    archive.films = archive.films[:2]
    archive.header = lambda data: sound(data) | {tag: {"vr": "DS", "Value": value} for tag in (WEIGHT, COUNT)}
    assert (run()[0], read()) == (0, 2)


def test_a_row_with_no_uid_is_not_dropped_in_silence(run, archive):
    rows = [{}, archive.rows()[0]]
    archive.rows = lambda: rows
    code, output = run()
    assert (code, read(), says_everywhere(output, "no UID")) == (1, 1, [True] * 3)


@contextmanager
def waits(monkeypatch):
    seconds = []
    with monkeypatch.context() as patch:
        patch.setattr("urllib3.util.retry.time", type("Clock", (), {"sleep": seconds.append, "time": lambda: 0}))
        yield seconds


@pytest.mark.parametrize("status", [429, 502, 503])
def test_a_busy_server_is_waited_for_and_then_left_alone(run, archive, server, monkeypatch, status):
    archive.study_metadata = lambda films: (status, b"", {"retry-after": "10"})
    with waits(monkeypatch) as seconds:
        assert run()[0] == 1
    assert [f"answered {status}" in row["error"] for row in worklist()] == [True] * 5
    assert (sum("metadata" in request.path for request in server.seen), seconds) == (8, [10] * 6)


def test_a_refused_query_gives_the_servers_reason(run, archive):
    archive.search = lambda query: (400, b"Invalid date 2026-01-05.", {"content-type": "text/plain"})
    code, output = run("StudyDate=2026-01-05")
    assert (code, "Invalid date" in output, "YYYYMMDD" in output) == (1, True, True)


@pytest.mark.parametrize("reply", [b"<html>Sign in", b"[1]", b"null"])
def test_a_reply_that_is_not_dicomweb_is_an_error(run, archive, reply):
    archive.search = lambda query: reply
    code, output = run()
    assert (code, "no usable reply" in output) == (1, True)


def test_a_file_is_read_as_it_was_sent(cli, archive, server):
    """pydicom reads this one, and cannot write it again."""
    content = Path(get_testdata_file("SC_rgb_jpeg.dcm", download=False)).read_bytes()
    for reply in (multipart(content), (200, content, {"content-type": "application/dicom"})):
        archive.instance = lambda data, accept, reply=reply: reply
        code, output, errors = cli("pacs", "consult", server.url, f"{UID}.1", "--json")
        assert (code, json.loads(output)["images"][0]["width"]) == (0, 256), errors


def test_the_server_is_asked_to_decompress_what_cannot_be_decoded_here(cli, archive, server):
    packed = dcmread(io.BytesIO(as_file(archive.films[1])))
    packed.file_meta.TransferSyntaxUID, packed.PixelData = uid.JPEGExtended12Bit, encapsulate([b"12 bits."])
    archive.instance = lambda data, accept: multipart(as_file(packed if accept.endswith("*") else data))
    assert cli("pacs", "consult", server.url, f"{UID}.1")[0] == 0
    archive.instance = lambda data, accept: multipart(as_file(packed)) if accept.endswith("*") else (406, b"", {})
    assert "pylibjpeg-libjpeg" in cli("pacs", "consult", server.url, f"{UID}.1")[2]


def test_a_server_that_has_metadata_only_for_series(cli, archive, server):
    lateral = another_view(1)
    lateral.SeriesInstanceUID = f"{UID}.1.2"
    archive.films.append(lateral)
    archive.study_metadata = lambda films: (404, b"", {})
    assert len(json.loads(cli("pacs", "consult", server.url, f"{UID}.1", "--json")[1])["images"]) == 2
    assert "no such study" in cli("pacs", "consult", server.url, f"{UID}.9")[2]
