"""The pages in headless Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from curbside.cases.demo import demo_case
from curbside.web.app import create_app
from tests.servers import serving

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script> The lungs are clear.'


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        names = [
            os.environ.get("CHROMIUM", ""),
            "chromium",
            "chromium-browser",
            "google-chrome",
            playwright.chromium.executable_path,
        ]
        program = next(filter(None, map(shutil.which, names)), None)
        if not program:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium: install it, or set CHROMIUM")
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        page, problems = browser.new_page(), []
        page.set_default_timeout(300_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith(("http://127.0.0.1", "data:")) or problems.append(r.url))
        yield page
        browser.close()
    assert not problems


def consult(page, url, image, history):
    page.goto(url)
    page.set_input_files("#files", image)
    page.fill("#history", history)
    page.get_by_text("Add a question").click()
    page.fill("#questions [name=text]", "Are there nodules in the lungs?")
    page.get_by_text("Add a prior report").click()
    page.fill("#priors [name=text]", "MRI brain: normal.")
    page.get_by_role("button", name="Consult", exact=True).click()
    page.wait_for_url("**/consults/*")


@pytest.mark.real
def test_a_real_consult_from_upload_to_trace(page):
    case = demo_case()
    with serving(create_app({"profile": "cpu", "reflection": False})) as url:
        consult(page, url, case.images[0], case.history)
        expect(page.locator(".verdict")).to_have_text("yes")
        expect(page.locator(".note.bad", has_text="lungs are clear").first).to_be_visible()
        expect(page.locator("main")).to_contain_text("zone")
        expect(page.locator("aside")).to_contain_text("Set aside")
        page.locator(".citation summary").first.click()
        expect(page.locator("mark").first).to_be_visible()
        page.get_by_text("See the trace").click()
        page.locator(".tree .retriever").first.click()
        expect(page.locator(".detail:visible")).to_contain_text("nodule")
        assert page.locator(".graph .success").count() == 8


def test_html_stays_text_through_review_diff_and_stress(page, config, film):
    def harmless():
        assert page.title() != "1"
        assert page.locator("main img[src=x], main script").count() == 0

    with serving(create_app(config)) as url:
        consult(page, url, film, "Cough.")
        consult(page, url, film, HTML)
        expect(page.locator("main")).to_contain_text("<script>")
        harmless()
        result = page.url
        page.get_by_label("no", exact=True).check()
        page.get_by_text("Save as the right answer").click()
        expect(page.locator(".review [role=status]")).to_have_text("Saved: no")
        page.get_by_text("See the trace").click()
        harmless()
        page.goto(f"{url}/traces")
        for box in page.locator("[name=trace]").all():
            box.check()
        page.get_by_text("Compare the two ticked").click()
        expect(page.locator(".step.first summary")).to_contain_text("context")
        harmless()
        page.goto(f"{url}/traces?conflict=true")
        assert page.locator("[name=trace]").count() == 1
        page.goto(result)
        page.get_by_text("Stress-test this case").click()
        page.wait_for_url("**/runs/*")
        expect(page.frame_locator("iframe").locator("h1")).to_contain_text("Stress test")


def test_a_bad_file_is_explained_and_the_form_is_kept(page, config):
    Path("scan.png").write_text("not an image")
    with serving(create_app(config)) as url:
        page.goto(url)
        page.set_input_files("#files", "scan.png")
        page.fill("#history", "Cough.")
        page.get_by_role("button", name="Consult", exact=True).click()
        expect(page.locator("#problem")).to_contain_text("Image 1: not an image")
        expect(page.locator("#history")).to_have_value("Cough.")
