"""After a purge, no byte under the home holds the patient's words or pixels."""

import io
import json
import stat
from functools import partial
from pathlib import Path

import httpx
import pytest

from curbside.cases.images import read_image
from curbside.knowledge_base import KnowledgeBase
from curbside.tracing import TraceStore
from curbside.web.app import create_app
from tests.scripted import FOR_THE_PANEL
from tests.servers import serving
from tests.web.test_api import encoded, finish


@pytest.fixture
def four_patients(labelled, make_film):
    """Their films are cut so differently that the atlas takes none for a copy of another."""
    return partial(labelled, 4, images=lambda n: [make_film(f"{n}.png", 24 * n).name])


def holders(home, marker, image):
    """The files that hold the marker in any letter case, or the image: stored, as it was sent, or in base64."""
    picture, stored = read_image(image), io.BytesIO()
    picture.image.save(stored, "PNG", compress_level=1)
    forms = (stored.getvalue(), image.read_bytes(), encoded(image).encode())
    needles = [marker.encode(), *(form[200:260] for form in forms)]
    files = {file: file.read_bytes().lower() for file in home.rglob("*") if file.is_file()}
    return [f.name for f, raw in files.items() if picture.info.id in f.name or any(n.lower() in raw for n in needles)]


def test_every_byte_is_gone_while_the_server_runs(cli, config, home, four_patients):
    cases = four_patients(history=lambda n: f"Zqxmarker{n} has had a cough for {n + 2} weeks.")
    Path("curbside.toml").write_text('panel = ["scripted:a"]\nlook_alikes = 2')
    first = json.loads(cases.read_text().splitlines()[0])
    first = {key: first[key] for key in ("id", "history")} | {"questions": ["Is there a mass?", FOR_THE_PANEL]}
    with serving(create_app(config)) as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert cli("atlas", "add", cases, "--split", "all")[0] == 0
        assert cli("consult", cases)[0] == 0
        assert cli("stress", cases, "--split", "all", "--target", "graph", "--suite", "modality")[0] == 0
        job = finish(client, client.post("/api/consults", json=first | {"images": [encoded(Path("0.png"))]}))
        trace = job["result"]["trace_id"]
        assert client.post(f"/api/traces/{trace}/reviews", json={"question_id": "q1", "answer": ["no"]}).is_success
        finish(client, client.post(f"/api/traces/{trace}/stress"))
        assert holders(home, "Zqxmarker0", Path("0.png"))

        assert cli("traces", "purge", "--case", "c0")[0] == 0
        assert holders(home, "Zqxmarker0", Path("0.png")) == []
        assert holders(home, "Zqxmarker1", Path("1.png"))
        for page in (f"/api/consults/{job['id']}", f"/consults/{trace}", f"/api/traces/{trace}", "/traces", "/runs"):
            assert "Zqxmarker0" not in client.get(page).text


def test_a_patient_goes_from_the_consults_that_showed_them_as_a_look_alike(cli, home, four_patients):
    cases = four_patients(id=lambda n: f"zqxmarker{n}")
    Path("curbside.toml").write_text('panel = ["scripted:a"]\nlook_alikes = 3')
    assert cli("atlas", "add", cases, "--split", "all")[0] == 0
    result = json.loads(cli("consult", "0.png", "--region", "chest", "--json")[1])
    first, *others = [alike["case_id"] for alike in result["look_alikes"]]

    assert cli("traces", "purge", "--case", first)[0] == 0
    assert holders(home, first, Path(f"{first[-1]}.png")) == []
    kept = TraceStore(home).root(result["trace_id"])["outputs"]["result"]
    assert others
    assert [alike["case_id"] for alike in kept["look_alikes"]] == others


def test_the_image_of_a_batch_that_was_refused_goes_too(cli, home, film_cases):
    cases = film_cases(2)
    Path("1.png").unlink()
    assert cli("consult", cases)[0] == 2
    cli("traces", "purge", "--case", "c0")
    assert holders(home, "no marker", Path("0.png")) == []


@pytest.mark.parametrize(("name", "code"), [("cache", 0), ("traces", 1), ("checkpoints", 1)])
def test_a_damaged_store_is_rebuilt_or_named(cli, home, film, name, code):
    home.mkdir()
    (home / f"{name}.sqlite").write_bytes(b"garbage" * 999)
    ended, _, errors = cli("consult", film)
    assert (ended, not code or f"{name}.sqlite: is damaged" in errors) == (code, True)
    assert [cli("traces", "purge", "--all")[0], cli("consult", film)[0]] == [0, 0]


def test_only_the_owner_can_read_what_is_stored(cli, config, home, film_cases):
    Path("note.md").write_text("Warts are common.")
    KnowledgeBase(config).add(["note.md"])
    assert cli("eval", film_cases(2), "--split", "all", "--arms", "graph", "--out", "run")[0] == 0
    files = [file for file in [*home.rglob("*"), Path("run/rows.jsonl")] if file.is_file() and file.stat().st_size]
    assert [file.name for file in files if stat.S_IMODE(file.stat().st_mode) & 0o077] == []
