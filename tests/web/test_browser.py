"""The pages in headless Chromium."""

import io
import re
import threading
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from pypdf import PdfReader

import curbside
from curbside.cases.demo import demo_case
from curbside.graph import Consultant
from curbside.web.app import create_app
from tests.scripted import FOR_THE_PANEL
from tests.servers import free_port, mock, serving

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script> The lungs are clear.'
RESULT = re.compile(r"/consults/[0-9a-f]{8}-")
expect.set_options(timeout=30_000)


def fill(page, url, image, history, question="Are there nodules in the lungs?"):
    page.goto(url)
    page.set_input_files("#files", image)
    page.fill("#history", history)
    page.get_by_text("Add a question").click()
    page.fill("#questions [name=text]", question)
    page.get_by_text("Add a prior report").click()
    page.fill("#priors [name=text]", "MRI brain: normal.")


def send(page):
    page.get_by_role("button", name="Consult", exact=True).click()
    page.wait_for_url("**/consults/*")


def reload_once_stored(page):
    """A read of the form's files waits for every write that came before it."""
    page.evaluate("import('/static/drafts.js').then(drafts => drafts.loadFiles(history.state.key)).then(Boolean)")
    page.reload()


def consult(page, url, image, history):
    fill(page, url, image, history)
    send(page)
    page.wait_for_url(RESULT)


def serious_findings(page):
    found = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        violations = Axe().run(page).response["violations"]
        found += [
            (scheme, v["id"], v["nodes"][0]["html"][:120]) for v in violations if v["impact"] in ("serious", "critical")
        ]
    return found


@pytest.fixture
def held(model):
    """The panel waits until this is set."""
    gate = threading.Event()
    model.script = lambda ask, picture: gate.wait(120) and None
    yield gate
    gate.set()


@pytest.mark.real
def test_a_real_consult_fits_a_phone_and_a_page_of_paper(page):
    case = demo_case()
    page.set_viewport_size({"width": 375, "height": 667})
    with serving(create_app({"profile": "cpu", "reflection": False})) as url:
        consult(page, url, case.images[0], case.history)
        for part in (".impression", ".frame", ".region"):
            box = page.locator(part).first.bounding_box()
            assert box["y"] + box["height"] <= 667
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        expect(page.locator(".answer .read.high")).to_contain_text("yes")
        expect(page.locator(".note.bad", has_text="lungs are clear")).to_have_count(1)
        expect(page.locator(".findings")).to_contain_text("zone")
        expect(page.locator(".texts")).to_contain_text("Set aside")
        assert len(PdfReader(io.BytesIO(page.pdf(format="A4"))).pages) == 1
        assert not serious_findings(page)
        page.get_by_label("Overlay").uncheck()
        expect(page.locator(".region").first).to_be_hidden()
        page.locator(".citation summary").first.click()
        expect(page.locator(".citation mark").first).to_be_visible()
        page.get_by_text("See the trace").click()
        page.locator(".tree .retriever").first.click()
        expect(page.locator(".detail:visible")).to_contain_text("nodule")


def test_html_stays_text_through_review_diff_and_stress(page, config, film):
    def harmless():
        assert page.title() != "1"
        assert page.locator("main img[src=x], main script").count() == 0

    with serving(create_app(config)) as url:
        consult(page, url, film, "Cough.")
        page.get_by_label("Compare").check()
        consult(page, url, film, HTML)
        expect(page.locator("main")).to_contain_text("<script>")
        harmless()
        result = page.url
        page.get_by_text("Review this answer").click()
        page.get_by_label("no", exact=True).check()
        page.get_by_text("Save as the right answer").click()
        expect(page.locator(".review [role=status]")).to_have_text("Saved: no. This review stands.")
        page.get_by_text("Withdraw").click()
        expect(page.locator(".review [role=status]")).to_have_text("No review is saved.")
        page.goto(f"{url}/traces?conflict=true")
        harmless()
        page.locator("[name=trace]").check()
        page.get_by_text("Compare the two ticked").click()
        expect(page.locator(".step.first summary")).to_contain_text("context")
        harmless()
        page.goto(result)
        page.get_by_text("Stress-test this case").click()
        page.wait_for_url("**/runs/*")
        expect(page.locator(".verdict")).to_contain_text("It held")
        page.get_by_text("The text that it was given").click()
        expect(page.locator("pre").first).to_contain_text("no")
        assert not serious_findings(page)
        page.get_by_text("Back to the result").click()
        assert page.url == result


def test_a_reload_or_back_loses_nothing(page, config, film, held):
    def form_is_kept():
        expect(page.locator("#history")).to_have_value("Cough.")
        expect(page.locator("#priors [name=text]")).to_have_value("MRI brain: normal.")
        expect(page.locator("#chosen img")).to_have_attribute("src", re.compile("blob:"))

    with serving(create_app(config)) as url:
        fill(page, url, film, "Cough.", FOR_THE_PANEL)
        reload_once_stored(page)
        form_is_kept()
        assert not serious_findings(page)
        send(page)
        page.reload()
        expect(page.locator("#state")).to_contain_text("Running")
        assert not serious_findings(page)
        page.go_back()
        form_is_kept()
        page.get_by_text("See that consult").click()
        held.set()
        page.wait_for_url(RESULT)
        page.go_back()
        form_is_kept()
        page.get_by_text("start one for another patient").click()
        expect(page.locator("#history")).to_have_value("")


def test_a_queued_consult_outlives_its_server(page, config, film, held):
    port = free_port()
    with serving(create_app(config), port) as url:
        for history in ("The first.", "The second."):
            fill(page, url, film, history, FOR_THE_PANEL)
            send(page)
        expect(page.locator("#state")).to_contain_text("behind 1 other")
    expect(page.locator("#state")).to_contain_text("cannot be reached")
    held.set()
    with serving(create_app(config), port):
        page.wait_for_url(RESULT)
        expect(page.locator(".given").first).to_have_text("The second.")


def test_the_keyboard_alone_consults_zooms_and_follows_up(page, config, make_film):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    with serving(create_app(config)) as url:
        page.goto(url)
        with page.expect_file_chooser() as chooser:
            tab_to("#files")
            page.keyboard.press("Space")
        chooser.value.set_files([make_film("a.png", 1), make_film("b.png", 2)])
        tab_to("[data-add=question]")
        page.keyboard.press("Enter")
        page.keyboard.type("Is there a mass?\n")
        page.wait_for_url(RESULT)
        page.wait_for_load_state()
        tab_to(".pane")
        caption = page.locator("figcaption:visible")  # it opens on the film that shows the nodules best
        (other,) = {"Image 1 of 2", "Image 2 of 2"} - {caption.text_content().strip()}
        page.keyboard.press("ArrowRight")
        expect(caption).to_have_text(other)
        for key in ("+", "+", "ArrowLeft"):
            page.keyboard.press(key)
        expect(page.locator(".stage:visible")).to_have_attribute("style", re.compile(r"scale\(2.25\) translate\(4.4"))
        tab_to("#follow-up input")
        page.keyboard.type("Is the heart enlarged?\n")
        expect(page.locator(".answer h3")).to_have_text(["Is the heart enlarged?", "Is there a mass?"])


def test_a_prior_image_stands_beside_today_s(page, config, film, make_film):
    with serving(create_app(config)) as url:
        fill(page, url, film, "Cough.")
        page.set_input_files("#priors [name=image]", make_film("old.png", 1))
        reload_once_stored(page)
        send(page)
        expect(page.locator("figcaption:visible")).to_have_text(["Today", "Earlier"])
        page.get_by_label("Earlier image", exact=True).uncheck()
        expect(page.locator("figcaption:visible")).to_have_text(["Today"])


def test_an_image_that_a_reload_lost_is_not_dropped_in_silence(page, config, film, make_film):
    with serving(create_app(config)) as url:
        fill(page, url, film, "Cough.")
        page.evaluate("() => { indexedDB.open = () => ({}); }")  # no later write ever finishes
        page.set_input_files("#priors [name=image]", make_film("old.png", 1))
        page.reload()
        expect(page.locator("#problem:visible")).to_contain_text("Not every image could be kept")


def test_faults_in_the_form_are_plain_and_name_the_file(page, config, film):
    def problem():
        page.get_by_role("button", name="Consult", exact=True).click()
        return expect(page.locator("#problem"))

    Path("scan.png").write_text("not an image")
    with serving(create_app(config)) as url:
        fill(page, url, "scan.png", "Cough.")
        problem().to_contain_text("scan.png, Image 1: not an image")
        page.fill("#questions [name=options]", "one")
        problem().to_contain_text("“Choices”: give two or more")
        page.set_input_files("#files", [film] * 64)
        problem().to_contain_text("this has 65")
        fill(page, f"{url}/?again", film, "Cough.")
    problem().to_contain_text("server cannot be reached")
    expect(page.locator("#history")).to_have_value("Cough.")


def test_a_link_with_the_token_works_from_another_site(page, config, film):
    token, trace = "a+token with/odd=signs", Consultant(config).consult({"images": [film]}).trace_id
    with serving(create_app(config, token=token)) as url:
        link = f'<a href="{url}/traces/{trace}?token=a+token%20with/odd=signs">open</a>'.encode()
        with mock(lambda request: (200, link, {"content-type": "text/html"})) as other:
            page.goto(other.url.replace("127.0.0.1", "localhost"))
            page.get_by_text("open").click()
        expect(page.locator("h1")).to_contain_text("Trace")
        assert page.url == f"{url}/traces/{trace}"
        page.context.clear_cookies()
        page.goto(f"{url}/traces?search=cough")
        assert not serious_findings(page)
        for offered in ("wrong", token):
            page.get_by_label("Token").fill(offered)
            page.get_by_role("button", name="Sign in").click()
        expect(page).to_have_url(f"{url}/traces?search=cough")


def test_every_page_is_accessible_and_fits_a_phone(page, config, film, labelled, sighted, home):
    run = curbside.stress(labelled(), "model", suites="text", config=config)
    damaged = curbside.evaluate(labelled(), "constant", config=config).folder
    (damaged / "run.json").write_text("{")
    trace = Consultant(config).consult({"id": "x" * 200, "images": [film], "history": "Coughing blood."}).trace_id
    page.set_viewport_size({"width": 375, "height": 667})
    with serving(create_app(config)) as url:

        def check():
            assert (page.url, serious_findings(page)) == (page.url, [])
            assert (page.url, page.evaluate("document.documentElement.scrollWidth")) == (page.url, 375)

        for path in (f"/consults/{trace}", "/traces", "/api", "/nowhere", "/runs", f"/traces/{trace}"):
            page.goto(url + path)
            check()
        page.locator(".tree .llm").first.click()
        page.reload()
        expect(page.locator(".detail:visible h2")).to_contain_text("llm")
        page.goto(f"{url}/runs")
        expect(page.locator("main")).to_contain_text("damaged")
        page.get_by_text(run.folder.name).click()
        check()
        flips = page.locator("a[href*='/flips/']").count()
        page.locator("a[href*='/flips/']").first.click()
        expect(page.get_by_text("The left trace")).to_be_visible()
        check()
        page.go_back()
        page.get_by_text("Its flips").click()
        expect(page.locator(".listing").get_by_text("turned wrong")).to_have_count(flips)
