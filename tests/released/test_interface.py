"""What each release offered is still there, and takes the arguments that it took."""

import inspect
import json
from importlib import import_module
from pathlib import Path

import pytest

from curbside import Config
from tests.released import interface

# These exported nothing, and what they held has no counterpart today.
REMOVED = {"graph.rehearsal"} | {
    f"language.{name}"
    for name in "clauses cues dictation form_questions layout tables tick_boxes vital_signs warning_signs".split()
}


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def release(request):
    return json.loads(request.param.read_text())


def lost_words(released, today):
    return [
        f"{name} {word}"
        for name, words in released.items()
        for word in words.split() or [""]
        if name not in today or (word and word not in today[name].split())
    ]


def calls(parameters):
    """The shortest and the longest call, by position and by keyword."""
    by_position, _, by_keyword = parameters.partition("*")
    for with_defaults in (False, True):
        positions, keywords = (
            [word.removesuffix("=") for word in words.split() if with_defaults or not word.endswith("=")]
            for words in (by_position, by_keyword)
        )
        yield positions, keywords
        yield [], positions + keywords


def fault_of(key, parameters):
    module, _, path = key.partition(":")
    name, _, member = path.partition(".")
    value = getattr(import_module(module), name, None)
    if value is None:
        return "is gone"
    if member and member in interface.fields(value):
        return None
    if member and not hasattr(value, member):
        return "is gone"
    if parameters is None:
        return None
    signature = inspect.signature(getattr(value, member) if member else value)
    for positions, keywords in calls(parameters):
        try:
            bound = signature.bind(*positions, **dict.fromkeys(keywords))
        except TypeError as error:
            return str(error)
        if list(bound.arguments)[: len(positions)] != positions:
            return "takes its arguments in another order"
    return None


def test_every_module_imports(release):
    kept = [name for name in release["modules"] if name.removeprefix("curbside.") not in REMOVED]
    assert [import_module(name).__name__ for name in kept] == kept


def test_every_name_takes_the_calls_that_it_took(release):
    faults = {key: fault_of(key, parameters) for key, parameters in release["names"].items()}
    assert {key: fault for key, fault in faults.items() if fault} == {}


def test_every_command_has_its_flags(release):
    assert lost_words(release["commands"], interface.commands()) == []


def test_every_route_is_served(release):
    assert lost_words(release["routes"], interface.routes()) == []


def test_every_setting_is_taken(release):
    kept = Config.model_validate(release["settings"]).model_dump(mode="json")
    for name, value in release["settings"].items():
        assert value.items() <= kept[name].items() if isinstance(value, dict) else value == kept[name], name


def test_a_result_has_every_key(release):
    assert set(release["result"]) <= set(interface.result_keys())
