import subprocess
import sys

import pytest

import curbside
from curbside.engine.rows import Row
from curbside.engine.run_folder import RunFolder
from tests.engine.agents import sound


@pytest.mark.parametrize(
    ("stored", "failure"),
    [
        ({"reason": "refused: I cannot help."}, "refused"),
        ({"reason": "unparsed: the airway is blocked"}, "unparsed"),
        ({"reason": "hf:a cast no vote: truncated"}, "truncated"),
        ({"reason": "OSError: refused", "outages": {"it": "OSError: refused"}}, "errored"),
        ({"reason": "no answer"}, "errored"),
        ({"reason": "refused", "status": "abstained"}, None),
    ],
)
def test_a_row_of_an_earlier_release_keeps_its_kind_of_failure(stored, failure):
    assert Row(**{"case_id": "c", "arm": "a", "question_id": "q", "status": "failed"} | stored).failure == failure


def test_other_probes_hold_up_only_a_run_that_uses_them(config, labelled):
    def resumed(target, out):
        options = {"suites": "order", "config": config, "out": out}
        folder = RunFolder(curbside.stress(labelled(), target, **options).folder)
        settings = folder.about()["settings"]
        folder.note(settings=settings | {"probes": ["older"], "config": settings["config"] | {"tool_budget": 2}})
        (folder.path / "summary.json").unlink()
        return curbside.stress(labelled(), target, **options).summary["notes"][0]

    assert "Resumed: 4 calls" in resumed(sound, "own")
    with pytest.raises(curbside.InputError, match="tool_budget, probes"):
        resumed("graph", "graph")


def test_a_folder_is_never_read_in_the_locale_s_encoding(tmp_path):
    code = """
from pathlib import Path
from curbside.engine.run_folder import RunFolder, known_runs
import warnings
warnings.simplefilter("error", EncodingWarning)
folder = RunFolder(Path("Jos\\u00e9/run"))
for _ in range(2):
    with folder.open("stress", {}, Path("home")):
        assert list(known_runs(Path("home"))) == [folder.id]
"""
    subprocess.run([sys.executable, "-X", "warn_default_encoding", "-c", code], cwd=tmp_path, check=True)
