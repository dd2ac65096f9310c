import os

import pytest
from playwright.sync_api import sync_playwright

from tests.programs import need


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        others = [
            os.environ.get("CHROMIUM", ""),
            "chromium-browser",
            "google-chrome",
            playwright.chromium.executable_path,
        ]
        browser = playwright.chromium.launch(
            executable_path=need("chromium", *others), args=["--disable-background-networking"]
        )
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: problems.append(error))
    local = ("http://127.0.0.1", "http://localhost", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(local) or problems.append(request.url))
    yield page
    page.context.close()
    assert not problems
