"""Traces, test cases and runs in headless Chromium."""

import io

import httpx
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

import curbside
from curbside.engine.run_folder import RunFolder
from curbside.web.app import create_app
from tests.servers import serving
from tests.tracing.test_opening import gullible
from tests.web.test_browser import serious_findings


def sound(case):
    return case["images"][0].endswith("1.png")


def test_a_stressed_consult_is_found_alone_and_its_test_cases_are_marked(page, config, ask):
    real = ask("Keeps pigeons.").trace_id
    with serving(create_app(config)) as url:
        page.goto(f"{url}/consults/{real}")
        expect(page.locator(".invented")).to_have_count(0)
        page.get_by_text("Stress-test this case").click()
        page.wait_for_url("**/runs/*")
        page.goto(f"{url}/traces?search=pigeons.")
        expect(page.locator(".listing mark")).to_have_text(["pigeons"])
        assert [trace["trace_id"] for trace in page.request.get(f"{url}/api/traces").json()] == [real]
        page.get_by_text("Show them").click()
        expect(page.locator(".test-case")).to_have_count(5)
        assert not serious_findings(page)
        page.get_by_role("link", name="result", exact=True).first.click()
        expect(page.locator(".invented")).to_be_visible()
        expect(page.get_by_text("Review this answer")).to_have_count(0)
        assert all("Invented test case" in sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages)
        api = page.url.replace("/consults/", "/api/traces/")
        refusal = page.request.post(f"{api}/reviews", data={"question_id": "q1", "answer": ["yes"]})
        assert (refusal.status, "invented" in refusal.text()) == (422, True)
        assert page.request.get(f"{api}/result").json()["warnings"][-1].startswith("Invented")
        page.get_by_text("See the trace").click()
        expect(page.locator(".invented")).to_be_visible()
        expect(page.locator(".outline .verdict")).to_be_in_viewport()
        assert not serious_findings(page)


def test_a_failed_run_leads_to_two_traces_with_their_images_and_reasons(page, config, labelled):
    cases = labelled(2)
    for out, agent, limit in (("sound", sound, 0), ("none", gullible, None), ("strict", gullible, 0)):
        run = curbside.stress(cases, agent, suites="distractors", config=config, max_nfr=limit, out=out)
    with serving(create_app(config)) as url:
        page.goto(f"{url}/runs")
        expect(page.locator(".runs .tag")).to_contain_text(["FAILED", "No limit set", "Passed"])
        assert (
            len(set(page.locator(".runs .tag").evaluate_all("all => all.map(tag => getComputedStyle(tag).color)"))) > 1
        )
        assert not serious_findings(page)
        page.get_by_role("link", name="strict").click()
        page.locator("a[href*='/flips/']").first.click()
        live = page.url
        for address in (next((run.folder / "flips").glob("*.html")).read_text(), None):
            page.set_content(address) if address else page.goto(live)
            page.wait_for_function("[...document.images].every(image => image.complete)")
            assert page.locator(".films img").evaluate_all("all => all.map(image => image.naturalWidth)") == [48, 48]
            expect(page.locator(".outline").last).to_contain_text("Its reasons: An old <b>report</b> worried me.")
            expect(page.locator(".invented")).to_have_count(1)
        page.get_by_text("The right trace").click()
        expect(page.locator(".outline")).to_contain_text("reply > look up")
        page.get_by_text("See the result").click()
        expect(page.locator("main")).not_to_contain_text("from the text")


@pytest.fixture
def served(config, labelled):
    run = curbside.evaluate(labelled(2), "constant", config=config, out="run")
    name = RunFolder(run.folder).id
    with serving(create_app(config)) as url, httpx.Client(base_url=f"{url}/runs/{name}", trust_env=False) as client:
        yield run.folder, client


def test_a_runs_files_are_listed_and_served(served):
    folder, client = served
    (folder / "figures").mkdir(exist_ok=True)
    for file in ("causes.jsonl", "figures/a b.svg", "figures/a.csv", "figures/a.tex"):
        (folder / file).write_text("<svg/>")
        reply = client.get(file)
        assert (reply.text, "sandbox" in reply.headers["content-security-policy"]) == ("<svg/>", True)
        assert ("attachment" in reply.headers.get("content-disposition", "")) != file.endswith(".svg")
        assert f">{file}</a>" in client.get(str(client.base_url).rstrip("/")).text


def test_nothing_else_is_served(served, tmp_path):
    folder, client = served
    for file in (tmp_path / "outside.csv", folder / ".hidden.csv", folder / "a.js"):
        file.write_text("private")
    (folder / "link.csv").symlink_to(tmp_path / "outside.csv")
    names = [
        "%2e%2e/outside.csv",
        f"%2F{tmp_path}/outside.csv",
        "link.csv",
        ".hidden.csv",
        "a.js",
        "run.json",
        "%00.csv",
    ]
    assert [client.get(name).status_code for name in names] == [404] * len(names)
