"""The installer's choices, with pip replaced by a record of what it was asked."""

import runpy
import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("gpu", "offered", "uv_works", "takes_the_usual_build"),
    [
        (False, "2.9+cpu", False, False),
        (False, "2.9", True, False),
        (False, "2.9", False, True),
        (True, "2.9+cpu", True, True),
    ],
)
def test_a_cpu_build_is_taken_if_it_can_be_had(monkeypatch, tmp_path, gpu, offered, uv_works, takes_the_usual_build):
    commands = []

    def run(command, **_):
        commands.append(words := list(map(str, command)))
        fails = "show" in words or ("--torch-backend" in words and not uv_works)
        return subprocess.CompletedProcess(command, int(fails), f"Available versions: {offered}")

    for name, value in {"subprocess.run": run, "shutil.which": lambda _: gpu, "sys.platform": "linux"}.items():
        monkeypatch.setattr(name, value)
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "install.py"), run_name="__main__")
    assert any(word.startswith("torch>") for word in commands[-2]) == takes_the_usual_build
    assert not {"pytest", "ruff", "mypy"} & set(commands[-2])
