"""What a consult's page says of its follow-ups, and of reviews that were made elsewhere."""

from playwright.sync_api import expect

from curbside.graph import Consultant
from curbside.web.app import create_app
from tests.servers import serving
from tests.web.test_browser import serious_findings

GRAVE = "He now has crushing chest pain. Is the heart enlarged?"


def review(page, question, answer):
    """Gives the line that says what became of it."""
    card = page.locator(".answer", has=page.get_by_role("heading", name=question))
    card.locator(".review-fold").evaluate("fold => { fold.open = true; }")
    card.get_by_label(answer, exact=True).check()
    card.get_by_text("Save as the right answer").click()
    status = card.get_by_role("status")
    expect(status).to_contain_text(f"Saved: {answer}")
    return status


def test_a_consult_and_its_row_link_to_the_gravest_follow_up_and_the_latest(page, config, ask):
    consultant, first = Consultant(config), ask()
    grave = consultant.follow_up(consultant.follow_up(first, "Is there a mass?"), GRAVE)
    latest = consultant.follow_up(first, "Is there an effusion?")
    assert [result.impression.urgency == "emergency" for result in (first, grave, latest)] == [False, True, False]

    def links(within):
        return [link.get_attribute("href").rpartition("/")[2] for link in within.locator(".follow-up a").all()]

    with serving(create_app(config)) as url:
        for result, linked in ((grave, [latest]), (latest, [grave]), (first, [grave, latest])):
            page.goto(f"{url}/traces")
            row = page.locator("tr", has=page.locator(f"[value='{result.trace_id}']"))
            assert links(row) == [other.trace_id for other in linked]
            page.goto(f"{url}/consults/{result.trace_id}")
            assert links(page) == [other.trace_id for other in linked]
        warning = page.locator(".follow-up.bad")
        expect(warning).to_contain_text("Emergency")
        assert warning.bounding_box()["y"] < page.locator(".impression").bounding_box()["y"]
        assert not serious_findings(page)


def test_back_from_a_follow_up_shows_it(page, config, ask):
    with serving(create_app(config)) as url:
        page.goto(f"{url}/consults/{ask().trace_id}")
        page.get_by_label("Ask a follow-up question").fill(GRAVE)
        page.keyboard.press("Enter")
        expect(page.locator(".impression")).to_contain_text("Emergency")
        page.go_back()
        expect(page.locator(".follow-up.bad")).to_contain_text("Emergency")


def test_each_page_says_which_review_stands(page, config, ask):
    question = "Is there a mass?"
    first = ask(question=question)
    second = Consultant(config).follow_up(first, "Is the heart enlarged?")
    with serving(create_app(config)) as url:
        page.goto(f"{url}/consults/{first.trace_id}")
        status = review(page, question, "yes")
        page.goto(f"{url}/consults/{second.trace_id}")
        expect(status).to_contain_text("“yes” to “Is there a mass?”")
        expect(review(page, question, "no")).to_have_text("Saved: no. This review stands.")
        page.goto(f"{url}/consults/{first.trace_id}")
        expect(status).to_contain_text("Saved: yes, but it is not exported")
        expect(status).to_contain_text("“no” to “Is there a mass?”")
        assert not serious_findings(page)
        status.get_by_role("link").click()
        page.wait_for_url(f"**/{second.trace_id}")
        page.get_by_role("button", name="Withdraw").click()
        expect(status).to_contain_text("No review is saved here")
        page.goto(f"{url}/consults/{first.trace_id}")
        expect(status).to_have_text("Saved: yes. This review stands.")


def test_a_review_that_another_on_the_same_page_overrules_says_so_at_once(page, config, ask):
    result = ask(case={"region": "chest", "questions": ["Is this film normal?", "Is there a pleural effusion?"]})
    with serving(create_app(config)) as url:
        page.goto(f"{url}/consults/{result.trace_id}")
        normal = review(page, "Is this film normal?", "yes")
        review(page, "Is there a pleural effusion?", "yes")
        expect(normal).to_contain_text("not exported")


def test_the_export_is_reachable_whatever_is_withdrawn(page, config, ask, make_film):
    export = page.get_by_role("link", name="Export reviewed cases")
    with serving(create_app(config)) as url:
        page.goto(f"{url}/traces")
        expect(export).to_be_visible()
        export.click()
        expect(page.locator("main .note")).to_contain_text("No answer has been reviewed")
        for seed in (1, 2):
            page.goto(f"{url}/consults/{ask(case={'images': [make_film(seed=seed)]}).trace_id}")
            status = review(page, "Are there nodules", "yes")
        page.get_by_role("button", name="Withdraw").click()
        expect(status).to_have_text("No review is saved.")
        with page.expect_download() as download:
            export.click()
        assert download.value.suggested_filename == "labelled.zip"
