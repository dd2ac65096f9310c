import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from rich.console import Console

import curbside
from curbside.reports.terminal import show_result

MOVED = tomllib.loads(Path(curbside.__file__).with_name("moved.toml").read_text())


def test_a_released_import_path_gives_the_very_object():
    from curbside.cases.datasets import load_dataset
    from curbside.cases.datasets.dataset import Dataset
    from curbside.evaluation.probes.fitting import fit_probes
    from curbside.probing.shelf import Shelf

    assert (load_dataset, fit_probes) == (curbside.load_dataset, curbside.fit_probes)
    assert Dataset is import_module("curbside.datasets").Dataset
    assert "chest" in [probe.card.name for probe in Shelf(curbside.Config()).probes()]


def test_a_result_is_still_shown_by_the_terminal_module(ask):
    console = Console(record=True, width=200)
    console.print(show_result(ask()))
    assert "Next step" in console.export_text()


def test_nothing_that_is_listed_has_moved_again():
    modules = [import_module(f"curbside.{name}") for name in MOVED["modules"]]
    assert [name for name in MOVED["names"] if not any(hasattr(module, name) for module in modules)] == []


def test_a_module_that_never_was_is_not_found():
    with pytest.raises(ModuleNotFoundError):
        import_module("curbside.probing.shelves")
