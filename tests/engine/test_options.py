import inspect
from dataclasses import fields

import pytest

import curbside
from curbside.stress_tests.options import StressOptions


def test_an_option_is_a_keyword_beside_the_object_or_in_its_place(config, labelled):
    options = StressOptions(suites="order", split="all", limit=3, dry_run=True, config=config)
    assert curbside.stress(labelled(), "vote", options=options).summary["cases"] == 3
    assert curbside.stress(labelled(), "vote", options=options, limit=5).summary["cases"] == 5
    assert {field.name for field in fields(options)} <= inspect.signature(curbside.stress).parameters.keys()
    with pytest.raises(TypeError, match="max_nrf"):
        curbside.stress(labelled(), max_nrf=0.1)


@pytest.mark.parametrize("bad", [{"max_lost": 5}, {"bootstrap": "other"}, {"concurrency": 0}])
def test_a_bad_option_is_refused_and_leaves_no_old_pass(labelled, tmp_path, bad):
    (junit := tmp_path / "gate.xml").write_text("passed")
    with pytest.raises(curbside.InputError):
        curbside.stress(labelled(), "vote", junit=junit, **bad)
    assert not junit.exists()
