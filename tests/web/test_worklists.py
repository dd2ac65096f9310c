"""Lists of cases, through the API and in headless Chromium."""

import base64
import csv
import io
import threading
import time
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from curbside.graph import Consultant
from curbside.purge import purge
from curbside.web.app import create_app
from tests.servers import serving
from tests.web.test_browser import serious_findings

TABLE = "Accession,image,history\nZQXJKV10,x/0.png,\nZQXJKV9,x/1.png,Sats 80% on air.\nZQXJKV2,x/2.png,<b>Cough</b>\n"


@pytest.fixture
def files(make_film):
    images = [make_film(f"x/{number}.png", number) for number in range(3)]
    images[2].write_bytes(b"not an image")
    Path("cases.csv").write_text(TABLE)
    return [Path("cases.csv"), *images]


@pytest.fixture
def client(config):
    with serving(create_app(config, queue=1)) as url, httpx.Client(base_url=url, timeout=120, trust_env=False) as made:
        yield made


def upload(client, files):
    return client.post("/api/worklists", files=[("files", (file.name, file.read_bytes())) for file in files])


def finished(client, name):
    while client.get(f"/api/worklists/{name}").json()["waiting"]:
        time.sleep(0.05)
    return list(csv.DictReader(io.StringIO(client.get(f"/api/worklists/{name}/csv").text)))


def holding(home, text):
    return {file.name.partition(".")[0] for file in home.rglob("*") if file.is_file() and text in file.read_bytes()}


def check_sorting(page):
    cases, heading = page.locator(".sortable tbody td:nth-child(2)"), page.get_by_role("button", name="Case")
    expect(cases).to_have_text(["ZQXJKV9", "ZQXJKV2", "ZQXJKV10"])
    heading.press("Enter")
    expect(cases).to_have_text(["ZQXJKV2", "ZQXJKV9", "ZQXJKV10"])
    heading.press("Space")
    expect(cases).to_have_text(["ZQXJKV10", "ZQXJKV9", "ZQXJKV2"])
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Case")
    page.get_by_role("button", name="Urgency").click()
    expect(cases.first).to_have_text("ZQXJKV9")
    expect(page.locator(".sortable")).to_contain_text("<b>Cough</b>")
    assert not serious_findings(page)


def test_a_table_is_uploaded_followed_sorted_and_downloaded(page, config, files, monkeypatch):
    gate, consult = threading.Event(), Consultant.consult
    monkeypatch.setattr(Consultant, "consult", lambda *given, **more: gate.wait(120) and consult(*given, **more))
    with serving(create_app(config)) as url:
        page.goto(url)
        page.get_by_role("link", name="Worklists").click()
        page.get_by_role("button", name="Read them").click()
        expect(page.get_by_role("alert")).to_contain_text("Choose some images")
        page.get_by_label("A table of cases").set_input_files(files[0])
        page.get_by_label("Or a whole folder").set_input_files("x")
        page.get_by_role("button", name="Read them").click()
        expect(page.locator("#reading")).to_contain_text("1 of 3 cases are done")
        gate.set()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the CSV").click()
        assert [line.split(",")[0] for line in download.value.path().read_text().splitlines()[:2]] == [
            "Accession",
            "ZQXJKV9",
        ]
        check_sorting(page)
        page.get_by_role("link", name="ZQXJKV9").click()
        expect(page.locator(".impression.emergency")).to_be_visible()


def test_a_report_sorts_and_links_to_each_result(page, cli, files):
    cli("consult", "cases.csv", "--report", "list.html")
    page.set_content(Path("list.html").read_text())
    check_sorting(page)
    place = page.get_by_role("link", name="ZQXJKV2").get_attribute("href")
    expect(page.locator(place)).to_contain_text("not an image")


def test_a_rows_columns_are_in_no_trace_and_go_with_its_purge(client, config, files, home):
    name = upload(client, files).json()["id"]
    rows = finished(client, name)
    assert ([bool(row["trace_id"]) for row in rows], holding(home, b"ZQXJKV")) == ([True, False, True], {"rows"})
    assert rows[1]["error"].startswith("2.png: not an image")
    purge(config, rows[0]["case_id"])
    assert ([row["Accession"] for row in finished(client, name)], holding(home, b"ZQXJKV9")) == (
        ["ZQXJKV2", "ZQXJKV10"],
        set(),
    )
    purge(config)
    assert (client.get(f"/worklists/{name}").status_code, holding(home, b"ZQXJKV")) == (404, set())


def test_images_alone_are_a_case_each_and_a_list_outlives_its_server(config, files):
    app = create_app(config)
    app.state.desk.close()
    with serving(app) as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        name = upload(client, files[1:]).json()["id"]
        assert client.get(f"/api/worklists/{name}/csv").text.count("still waiting") == 2
    with serving(create_app(config)) as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        assert {r["file"]: bool(r["error"]) for r in finished(client, name)} == {"0.png": 0, "1.png": 0, "2.png": 1}


def test_a_table_names_only_what_was_sent_and_never_a_doubtful_file(client, files, home):
    Path("note.txt").write_text("Kept on the server.")
    files[0].write_text(f"image\n{files[1]}\n../../../x/0.png\n")
    rows = finished(client, upload(client, files[:1]).json()["id"])
    assert ["(not sent)" in row["error"] for row in rows] == [True, True]
    files[0].write_text(f"image,prior\n0.png,{Path('note.txt').absolute()}\n")
    assert "(not sent)" in upload(client, files[:2]).json()["detail"]
    files[0].write_text("image\nann/0.png\nbob/0.png\n")
    assert "would both be" in upload(client, files[:2]).json()["detail"]
    assert "Two files are called" in upload(client, [files[1], files[1]]).json()["detail"]
    assert not list((home / "uploads").iterdir())


def test_a_consults_metadata_comes_back_and_is_in_no_trace(client, film, home):
    case = {"images": [base64.b64encode(film.read_bytes()).decode()], "metadata": {"Accession": "ZQXJKV1"}}
    job = client.post("/api/consults?wait=true", json=case).json()
    assert (job["result"]["metadata"], holding(home, b"ZQXJKV")) == ({"Accession": "ZQXJKV1"}, {"rows"})
    form = {"data": {"metadata": '{"Ward": 3}'}, "files": {"image": film.read_bytes()}}
    assert client.post("/api/consults?wait=true", **form).json()["result"]["metadata"] == {"Ward": 3}
