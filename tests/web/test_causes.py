"""A stress report with flips and their causes, in headless Chromium."""

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

import curbside
from curbside.web.app import create_app
from tests.servers import serving
from tests.stress_tests.test_explain import adding, notes, sound
from tests.web.test_browser import HTML, serious_findings


def fears_pain(case):
    return {"answer": "yes", "reasoning": f"There is pain. {HTML}"} if "pain" in notes(case) else sound(case)


@pytest.mark.parametrize("width", [375, 1280])
def test_a_report_opens_with_its_cause_and_leads_to_a_flip(page, config, labelled, width):
    suite = adding(f"Has pain in the knee. {HTML}")
    run = curbside.stress(labelled(4), fears_pain, split="all", suites=[suite], explain=True, config=config)
    page.set_viewport_size({"width": width, "height": 800})

    def shows_the_cause():
        cause = page.locator(".cause")
        expect(cause.locator("h3")).to_have_text("1. One word 2 false alarms in 2 cases")
        expect(cause.locator("mark")).to_have_text(["pain"])
        expect(cause.locator("blockquote").first).to_have_text(f"Has pain in the knee. {HTML}")
        expect(cause.locator(".reply")).to_have_text([f"yes There is pain. {HTML}", "no"])
        assert cause.locator("img").evaluate("image => image.naturalWidth") > 0
        assert cause.bounding_box()["y"] < page.locator("table").first.bounding_box()["y"]
        assert page.locator("main img[src=x], main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.set_content((run.folder / "report.html").read_text())
    shows_the_cause()
    page.goto("about:blank")
    with serving(create_app(config)) as url:
        page.goto(f"{url}/runs")
        page.get_by_role("link", name=run.folder.name).first.click()
        shows_the_cause()
        assert not serious_findings(page)
        page.locator("a[href*='flips/']").first.click()
        expect(page.locator("main")).to_contain_text("Has pain in the knee.")


@pytest.mark.parametrize(
    ("limits", "badge"),
    [({"max_nfr": 1}, "Passed</span>"), ({"max_nfr": 0.01}, "Passed, with reservations")],
)
def test_the_list_of_runs_tells_a_sure_pass_from_an_unproven_one(config, labelled, limits, badge):
    curbside.stress(labelled(40), sound, split="all", suites=[adding("Has pain.")], config=config, **limits)
    assert badge in TestClient(create_app(config), base_url="http://127.0.0.1").get("/runs").text
