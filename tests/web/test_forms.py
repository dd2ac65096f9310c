"""Every form: one job for one request, faults in the page's words, and nothing lost on a reload."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from curbside.web.app import create_app
from tests.servers import serving
from tests.web.test_browser import fill


@pytest.mark.parametrize("name", ["Consult", "Ask", "Stress-test this case"])
def test_a_second_click_while_the_next_page_loads_makes_no_second_job(page, config, ask, film, name):
    with serving(create_app(config)) as url:
        if name == "Consult":
            fill(page, url, film, "Cough.")
        else:
            page.goto(f"{url}/consults/{ask().trace_id}")
            page.get_by_label("Ask a follow-up question").fill("Is there a mass?")
        # A 204 leaves the browser on this page, as it is while a slow one loads.
        page.route(f"{url}/consults/*", lambda route: route.fulfill(status=204))
        jobs = set()
        for _ in range(2):
            with page.expect_response(f"{url}/consults/*") as next_page:
                page.get_by_role("button", name=name, exact=True).dispatch_event("click")
            jobs.add(next_page.value.url)
        assert len(jobs) == 1


def test_a_fault_names_its_field_as_the_page_does(page, config, film):
    with serving(create_app(config)) as url:
        fill(page, url, film, "Cough.")
        for kind in ("question", "prior"):  # The first of each is left blank, so it is not sent.
            page.fill(f"#{kind}s [name=text]", "")
            page.click(f"[data-add={kind}]")
            page.locator(f"#{kind}s [name=text]").last.fill("Is there a mass?")
        page.locator("[name=options]").last.fill("a, b")
        for selector, value, message in (
            *(
                ("[name=max_answers]", value, "Question 2, “Pick up to”: give a whole number from 1 to 200.")
                for value in ("", "0", "1.5", "1e30")
            ),
            ("#questions [name=text]", " ", "Question 2, “Question”: fill this in."),
            ("#questions [name=text]", "x" * 20_001, "Question 2, “Question”: it may have at most 20,000 characters."),
            ("[name=options]", "a, A", "Question 2, “Choices”: give each only once."),
            ("[name=title]", "x" * 1001, "Prior 2, “Title”: it may have at most 1,000 characters."),
            ("[name=date]", "0026-01-02", "Prior 2, “Date”: give the day, the month and a year from 1900 on"),
            ("#history", "x " * 100_001, "“History, or a draft report”: it may have at most 200,000 characters."),
        ):
            field = page.locator(selector).last
            before = field.input_value()
            field.fill(value)
            page.get_by_role("button", name="Consult", exact=True).click()
            expect(page.locator("#problem")).to_contain_text(message)
            expect(field).to_be_focused()
            field.fill(before)
        Path("old.png").write_text("not an image")
        page.locator("[name=image]").last.set_input_files("old.png")
        page.get_by_role("button", name="Consult", exact=True).click()
        expect(page.locator("#problem")).to_contain_text("Prior 2, “Earlier image”: not an image")


def test_a_result_s_forms_name_their_fields_and_keep_their_text(page, config, ask):
    follow_up, right = page.get_by_label("Ask a follow-up question"), page.get_by_role("textbox", name="The right")
    with serving(create_app(config)) as url:
        page.goto(f"{url}/consults/{ask(question='Which devices are seen?').trace_id}")
        page.get_by_text("Review this answer").click()
        for field, value, message in (
            (follow_up, " ", "“Ask a follow-up question”: fill this in."),
            (follow_up, "x" * 20_001, "“Ask a follow-up question”: it may have at most 20,000 characters."),
            (right, "x" * 1001, "“The right answer”: it may have at most 1,000 characters."),
        ):
            field.fill(value)
            field.press("Enter")
            expect(page.locator("form", has=field).get_by_role("alert")).to_have_text(message)
        follow_up.fill("Is it in the right place?")
        right.fill("a pacemaker")
        page.reload()
        expect(follow_up).to_have_value("Is it in the right place?")
        expect(right).to_have_value("a pacemaker")
        page.goto(f"{url}/consults/{ask('Another patient.').trace_id}")
        expect(follow_up).to_have_value("")
