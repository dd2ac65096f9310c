"""The manual's links lead somewhere, and its page of results is the one that the stored outputs give."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from benchmarks.__main__ import PAGE, page
from curbside import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CREDITS.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(path):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text(path), re.M)
    }


def text(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(path)):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_every_setting_is_described():
    described = set(re.findall(r"`([\w.]+)", text(ROOT / "docs" / "settings.md")))
    settings = Config().model_dump()
    tables = ("remote", "probes", "knowledge")
    names = {f"{table}.{key}" for table in tables for key in settings[table]} | settings.keys() - set(tables)
    assert names - described == set()


def test_the_page_of_results_is_the_written_one():
    assert text(PAGE) == page()


def test_every_benchmark_has_its_imports():
    names = {path.stem for path in (ROOT / "benchmarks").glob("*.py")} - {"medspacy_context"}  # it has its own venv
    assert all(import_module(f"benchmarks.{name}").__doc__ for name in names)
