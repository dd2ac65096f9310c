import json
import subprocess
import sys
from pathlib import Path

import pytest
from langsmith.schemas import Run
from PIL import Image

from tests.scripted import FOR_THE_PANEL


def test_json_is_alone_on_standard_output(cli, film):
    Path("prior.txt").write_text("MRI brain: no acute abnormality.")
    code, out, _ = cli(
        "consult", film, "--question", "Which side?", "--options", "right, left", "--prior", "prior.txt", "--json"
    )
    result = json.loads(out)
    assert (code, result["answers"][0]["leaning"], result["priors"][0]["used"]) == (0, ["left"], False)
    assert result["impression"]["headline"].startswith("Likely lung nodule or mass")


def test_a_line_for_each_case(cli, film):
    Path("cases.jsonl").write_text("".join(json.dumps({"id": name, "images": [film.name]}) + "\n" for name in "ab"))
    _, out, _ = cli("consult", "cases.jsonl", "--json")
    assert [json.loads(line)["case_id"] for line in out.splitlines()] == ["a", "b"]


@pytest.mark.parametrize("content", [None, b"", b"not an image", b"\x89PNG\r\n\x1a\n\0\0"])
@pytest.mark.parametrize("command", [["consult"], ["image", "--out", "x.png"]])
def test_a_bad_file_exits_2_and_is_named(cli, command, content):
    if content is not None:
        Path("broken.png").write_bytes(content)
    code, out, err = cli(*command, "broken.png")
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert "broken.png" in err


def test_a_failed_consult_exits_1(cli, film, model):
    model.script = lambda ask, picture: 1 / 0
    code, out, _ = cli("consult", film, "--question", FOR_THE_PANEL)
    assert code == 1
    assert "Failed" in out


def test_text_stays_text_in_the_terminal_and_the_report(cli, film):
    history = "[/bold] <script>alert(1)</script> says the lungs are clear."
    _, out, _ = cli("consult", film, "--question", "Is there a lung mass?", "--history", history, "--report", "r.html")
    page = Path("r.html").read_text()
    assert "[/bold]" in out
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert 'src="data:image/jpeg' in page
    assert page.count("not a medical device") == 1


def test_image_writes_the_pixels_and_never_over_its_input(cli, film):
    assert cli("image", film, "--out", "seen.png")[0] == 0
    assert Image.open("seen.png").tobytes() == Image.open(film).tobytes()
    assert cli("image", film, "--out", film)[0] == 2


def test_traces(cli, film):
    trace = json.loads(cli("consult", film, "--json")[1])["trace_id"]
    assert trace[:8] in cli("traces", "list")[1]
    assert "probe_score" in cli("traces", "show", trace[:8])[1]
    runs = [Run(**json.loads(line)) for line in cli("traces", "export", trace)[1].splitlines()]
    by_id = {run.id: run for run in runs}
    assert str(runs[0].id) == trace
    assert all(run.dotted_order.startswith(by_id[run.parent_run_id].dotted_order + ".") for run in runs[1:])
    assert cli("traces", "show", "nothing")[0] == 2


def test_help_does_not_import_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "curbside", "--help"], capture_output=True, text=True
    )
    assert "consult" in done.stdout
    assert "torch" not in done.stderr
