import base64
import html
import io
import json
import mimetypes
import os
import re
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import curbside
from curbside.models import register_backend
from curbside.purge import purge
from curbside.web.app import create_app
from tests.scripted import FOR_THE_PANEL, Scripted
from tests.servers import serving

TOKEN = "a-token-of-some-length"


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def finish(client, response):
    assert response.status_code == 202, response.text
    events = client.get(f"/api/consults/{response.json()['id']}/events").text.strip().split("\n\n")
    job = json.loads(events[-1].partition("data: ")[2])
    assert (job["status"], len(events)) == ("done", len(job["steps"]) + 1), job["error"]
    return job


@pytest.fixture
def client(config):
    with serving(create_app(config)) as url, httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        yield client


def test_twenty_at_once_keep_their_own_patients_and_share_one_model(config, make_film):
    built = []
    register_backend("counted", lambda name, config: built.append(name) or Scripted(name))
    files = [make_film(f"{n}.png", n) for n in range(4)] * 5
    with (
        serving(create_app(config.changed(panel=["counted:a"]))) as url,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):

        def consult(n):
            case = {
                "id": f"p{n}",
                "images": [encoded(files[n])],
                "history": f"A {30 + n}-year-old.",
                "questions": ["Is there a mass?", FOR_THE_PANEL],
            }
            return finish(client, client.post("/api/consults", json=case))["result"]

        with ThreadPoolExecutor(20) as pool:
            results = list(pool.map(consult, range(20)))
        for n, result in enumerate(results):
            assert (result["case_id"], result["history_form"][0]["value"]) == (f"p{n}", str(30 + n))
            assert result["images"][0]["id"] == curbside.cases.images.read_image(files[n]).info.id
            assert client.get(f"/api/traces/{result['trace_id']}/result").json() == result
        assert [
            t["case_id"] for t in client.get("/api/traces", params={"search": "P17", "model": "counted"}).json()
        ] == ["p17"]
    assert built == ["a"]


def test_a_full_queue_gets_429(config, model, film):
    gate = threading.Event()
    model.script = lambda ask, picture: gate.wait(30) and None
    with serving(create_app(config, queue=2)) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        case = {"images": [encoded(film)], "questions": [FOR_THE_PANEL]}
        responses = [client.post("/api/consults", json=case) for _ in range(3)]
        gate.set()
        assert [response.status_code for response in responses] == [202, 202, 429]
        finish(client, responses[1])
        finish(client, client.post("/api/consults", json={"images": [encoded(film)]}))


def test_bad_requests(client, film, home, monkeypatch):
    for case in (
        {"images": [str(film)]},
        {"images": ["aGVsbG8="]},
        {"images": []},
        {"images": [encoded(film)], "histroy": "Zeb"},
    ):
        response = client.post("/api/consults", json=case)
        assert (response.status_code, "Zeb" in response.text, str(home) in response.text) == (422, False, False)
    assert client.get("/", headers={"host": "elsewhere.invalid"}).status_code == 400
    assert client.post("/api/consults", json={}, headers={"origin": "http://elsewhere.invalid"}).status_code == 403
    assert [client.get(path).status_code for path in ("/traces/none", "/api/consults/none", "/runs/none/run.json")] == [
        404
    ] * 3
    monkeypatch.setattr("curbside.web.middleware.MAX_BODY", 100)
    for content in (b"0" * 200, iter([b"0" * 200])):
        assert (
            client.post("/api/consults", content=content, headers={"content-type": "application/json"}).status_code
            == 413
        )
    assert "/api/consults" in client.get("/openapi.json").json()["paths"]


def test_another_address_needs_a_token(config, cli):
    assert cli("serve", "--host", "server.invalid")[0] == 2
    with (
        serving(create_app(config, token=TOKEN, any_host=True)) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        assert [client.get("/", headers={"authorization": f"Bearer {t}"}).status_code for t in ("wrong", TOKEN)] == [
            401,
            200,
        ]
        assert client.get(f"/?token={TOKEN}", follow_redirects=True).status_code == 200


def test_corrections_export_as_labelled_cases(client, film, tmp_path):
    case = {"images": [encoded(film)], "history": "Cough.", "questions": ["Is there a mass?"]}
    trace = finish(client, client.post("/api/consults", json=case))["result"]["trace_id"]
    statuses = [
        client.post(f"/api/traces/{trace}/reviews", json={"question_id": "q1", "answer": [a]}).status_code
        for a in ("maybe", "yes", "no")
    ]
    assert statuses == [422, 200, 200]
    zipfile.ZipFile(io.BytesIO(client.get("/api/reviews/export").content)).extractall(tmp_path / "out")
    (exported,) = curbside.load_dataset(tmp_path / "out" / "cases.jsonl").cases
    assert (exported.history, exported.questions[0].gold, exported.images[0].exists()) == ("Cough.", ["no"], True)


def test_the_api_page_s_examples_run(config, film):
    with serving(create_app(config, token=TOKEN)) as url:
        signed = {"headers": {"authorization": f"Bearer {TOKEN}"}, "trust_env": False}
        page, printed = httpx.get(f"{url}/api", **signed).text, []
        for name, program in (("curl", "sh"), ("python", sys.executable)):
            example = html.unescape(re.search(f'id="{name}">(.*?)</pre>', page, re.S)[1])
            environment = os.environ | {"CURBSIDE_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}
            printed.append(
                subprocess.run([program, "-c", example], env=environment, capture_output=True, check=True).stdout
            )
        description = httpx.get(f"{url}/openapi.json", **signed).json()
    result = json.loads(printed[0])["result"]
    assert (result["history"], result["answers"][0]["question"]) == ("Cough for three weeks.", "Is the heart enlarged?")
    assert b"pleural effusion" in printed[1]
    assert (description["security"], "history" in description["components"]["schemas"]["Submission"]["properties"]) == (
        [{"token": []}],
        True,
    )


def test_refusals_are_plain_and_a_prior_names_no_file(client, film):
    for case, message in (
        ({"images": [encoded(film)] * 65}, "there are 65"),
        (
            {"images": [encoded(film)], "questions": [{"text": "Which?", "options": ["a"]}]},
            "Question 1: give at least two",
        ),
        ({"images": [encoded(film)], "priors": [{"Image": str(film)}]}, "never read"),
        ({"images": [encoded(film)], "priors": [{"text": "Clear.", "date": "soon"}]}, "Prior 1 date: 'soon' is not"),
    ):
        assert message in client.post("/api/consults", json=case).json()["detail"]


def test_a_purge_reaches_a_running_server(client, config, film):
    job = client.post("/api/consults?wait=true", json={"id": "p", "images": [encoded(film)], "history": "Zeb"}).json()
    purge(config, "p")
    for path in (f"/api/consults/{job['id']}", job["address"], job["page"]):
        assert client.get(path).status_code == 404


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(config):
    mimetypes.add_type("text/plain", ".js")  # as the Windows registry often does
    with serving(create_app(config)) as url:
        assert "text/javascript" in httpx.get(f"{url}/static/form.js", trust_env=False).headers["content-type"]
