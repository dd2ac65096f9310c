"""When the machine or the user gets in the way, nothing is lost and the message says what happened."""

import errno
import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import data_store
import pydicom.data
import pytest
from PIL import Image

from curbside import InputError
from curbside.cases.images import read_image
from curbside.tracing import TraceStore
from tests.servers import mock


@pytest.mark.panel_only
def test_ctrl_c_says_so_and_the_run_resumes(cli, labelled, model):
    def interrupt(ask, picture):
        if len(model.calls) == 3:
            raise KeyboardInterrupt

    model.script, command = interrupt, ["eval", labelled(), "--split", "all", "--arms", "vote", "--out", "run"]
    code, _, errors = cli(*command)
    assert (code, "Interrupted" in errors) == (130, True)
    assert (cli(*command)[0], len(model.calls)) == (0, 3 + 6)


@pytest.mark.parametrize(
    ("target", "fault"),
    [
        ("curbside.tracing.store.TraceStore.save_all", sqlite3.OperationalError("database or disk is full")),
        ("curbside.cases.image_store.write_atomically", OSError(errno.ENOSPC, "disk is full")),
    ],
)
def test_a_full_disk_is_not_a_failed_case(cli, film_cases, monkeypatch, target, fault):
    def full(*_):
        raise fault

    command = ["eval", film_cases(2), "--split", "all", "--arms", "graph", "--out", "run", "--json"]
    with monkeypatch.context() as patch:
        patch.setattr(target, full)
        code, _, errors = cli(*command)
    assert (code, "disk is full" in errors, "Traceback" in errors) == (1, True, False)
    assert json.loads(cli(*command)[1])["arms"]["graph"]["failed"] == 0


def test_two_processes_share_a_new_home(home):
    case = {"specialty": "dermatology", "images": [], "history": "It itches.", "questions": [{"id": "itch"}]}
    Path("cases.jsonl").write_text("\n".join(json.dumps(case | {"id": str(n)}) for n in range(5)))
    command = [sys.executable, "-m", "curbside", "consult", "cases.jsonl", "--text-only", "--json"]
    outputs = [p.communicate()[0] for p in [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]]
    assert [json.loads(line)["answers"][0]["answer"] for output in outputs for line in output.splitlines()] == [
        ["yes"]
    ] * 10
    assert len(TraceStore(home).recent()) == 10


@pytest.mark.panel_only
def test_a_failed_download_is_named(film, tmp_path):
    Path("curbside.toml").write_text('panel = ["hf:nobody/nothing"]\nretrieval = false\nprobes.shipped = false')
    with mock(lambda request: (404, {}, {})) as hub:
        environment = os.environ | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hub")}
        command = [sys.executable, "-m", "curbside", "consult", film, "--question", "Is it a CT?", "--json"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    (answer,) = json.loads(done.stdout)["answers"]
    assert (done.returncode, answer["status"], "could not be downloaded" in answer["reason"]) == (1, "failed", True)
    assert "Traceback" not in done.stderr


def test_too_many_pixels_are_refused_before_decoding(tmp_path):
    Image.new("1", (12_000, 12_000)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match="120 megapixels"):
        read_image(tmp_path / "huge.png")


def test_another_language_gets_a_warning(ask):
    assert any(
        "English" in warning for warning in ask("Tos desde hace tres semanas, con fiebre por la noche.").warnings
    )


def test_every_pydicom_file_is_read_or_refused_with_its_cause():
    causes = ("not an image", "holds no pixels", "no installed decoder", "less than expected", "header")
    read = 0
    for file in (
        f
        for m in (pydicom.data, data_store)
        for f in Path(m.__file__).parent.rglob("*")
        if f.is_file() and ".py" not in f.suffix
    ):
        try:
            read += read_image(file).image.mode in ("L", "RGB")
        except InputError as error:
            assert any(cause in str(error) for cause in causes), str(error)
    assert read >= 160
