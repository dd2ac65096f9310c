import json
import runpy
from pathlib import Path

import pytest

from tests.servers import chat, mock

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_consult(cli, capsys):
    runpy.run_path(str(EXAMPLES / "consult.py"))
    assert "conflict: True" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("ninth_agent", "review warfarin before any biopsy"),
        ("stream_progress", "report wrote result"),
        ("ask_clinician", "?\nemergency: "),
    ],
)
def test_extending_the_graph(cli, capsys, name, shown):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert shown in capsys.readouterr().out


def test_an_edited_prompt_reaches_the_reasoner(cli, monkeypatch):
    with mock(lambda request: chat("{}")) as server:
        monkeypatch.setattr("sys.argv", ["example", f"openai:r@{server.url}"])
        for name in ("own_prompt", "replay_node"):
            server.seen.clear()
            prompt = runpy.run_path(str(EXAMPLES / f"{name}.py"))["PROMPT"]
            assert any(prompt in request.raw for request in server.seen)


def test_own_agent(cli, capsys, labelled):
    runpy.run_path(str(EXAMPLES / "own_agent.py"), run_name="__main__")
    assert "text-swapped: NFR 1.000" in capsys.readouterr().out
    assert (
        cli("stress", labelled(), "--target", f"{EXAMPLES}/own_agent.py:agent", "--suite", "text", "--max-nfr", 0.1)[0]
        == 1
    )


def test_specialty(cli, film, tmp_path):
    settings = tmp_path / "ours.toml"
    settings.write_text(f"panel = ['scripted:a']\nspecialties = ['{EXAMPLES}/specialty/ophthalmology.toml']")
    result = json.loads(
        cli("consult", EXAMPLES / "specialty/case.json", "--text-only", "--json", "--config", settings)[1]
    )
    assert (result["answers"][1]["answer"], result["red_flags"][0]["field"]) == (["yes"], "loses vision")
