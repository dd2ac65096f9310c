"""Downloads, from a mock of the Hugging Face hub into an empty cache."""

import hashlib
import io
import json
import re
from urllib.parse import unquote

import pytest
from huggingface_hub import constants, hf_api, hf_hub_download
from rich.console import Console

from curbside import Config, console, doctor
from curbside.errors import DownloadError
from curbside.models import hub
from tests.servers import mock

PIN, MAIN = "a" * 40, "b" * 40
FILES = {
    "config.json": b'{"vision_config": {}}',
    "preprocessor_config.json": b"{}",
    "spiece.model": b"words",
    "model.safetensors": b"0" * 2_000_000,
    "onnx/model.json": b"unwanted",
}


@pytest.fixture
def served(monkeypatch, tmp_path):
    def respond(request):
        kind, revision, name = re.search(r"/(resolve|tree)/([^/?]+)/?([^?]*)", unquote(request.path)).groups()
        commit = MAIN if revision == "main" else revision
        if commit not in server.commits:
            return 404, {}, {"x-error-code": "RevisionNotFound"}
        if kind == "tree":
            return [{"type": "file", "path": n, "size": len(data), "oid": "0"} for n, data in server.files.items()]
        etag = hashlib.sha1(server.files[name]).hexdigest()
        return 200, server.files[name], {"etag": f'"{etag}"', "x-repo-commit": commit}

    with mock(respond) as server:
        server.files, server.commits = dict(FILES), [PIN, MAIN]
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hf_api.api, "endpoint", server.url)
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        for name, value in {"_found": {}, "_failed": {}, "_PINNED": {"ward/pinned": PIN}}.items():
            monkeypatch.setattr(hub, name, value)
        yield server


def test_a_download_draws_one_bar_and_a_cached_model_draws_none_and_asks_nothing(served, monkeypatch, capfd):
    screen = io.StringIO()
    monkeypatch.setattr(console, "err", Console(file=screen, force_terminal=True, color_system=None, _environ={}))
    folder = hub.locate("ward/model").folder
    assert {path.name for path in folder.iterdir()} == FILES.keys() - {"onnx/model.json"}
    drawn = screen.getvalue()
    assert (drawn.count("Downloading ward/model (2 MB"), drawn.count("\x1b[?25l"), "2.0/2.0 MB" in drawn) == (
        1,
        1,
        True,
    )
    hub._found.clear()
    served.seen.clear()
    assert (hub.locate("ward/model").folder, served.seen, screen.getvalue()) == (folder, [], drawn)
    assert capfd.readouterr() == ("", "")


def test_a_log_gets_one_line(served, capsys):
    hub.locate("ward/model")
    assert capsys.readouterr() == ("", "Downloading ward/model (2 MB, first use only)\n")


def cached_by_other_code(repo, *names):
    for name in names:
        hf_hub_download(repo, name)


@pytest.mark.parametrize("online", [True, False])
def test_a_model_that_lacks_its_tokenizer_is_topped_up_or_else_used_as_it_is(served, online):
    cached_by_other_code("ward/model", "config.json", "preprocessor_config.json", "model.safetensors")
    served.commits = [MAIN] if online else []
    assert not hub.is_cached("ward/model")
    assert (hub.locate("ward/model").folder / "spiece.model").exists() == online


@pytest.mark.parametrize(("commits", "used"), [([PIN, MAIN], PIN), ([MAIN], MAIN), ([], MAIN)])
def test_a_cached_main_stands_in_for_the_pin_only_if_that_cannot_be_had(served, commits, used):
    cached_by_other_code("ward/pinned", *FILES)
    served.commits = commits
    assert hub.locate("ward/pinned").revision == used


def test_a_model_with_only_pickled_weights_is_refused_plainly(served, capsys):
    served.files["pytorch_model.bin"] = served.files.pop("model.safetensors")
    with pytest.raises(DownloadError, match=r"no safetensors weights.*name that folder"):
        hub.locate("ward/model")
    assert "Downloading" not in capsys.readouterr().err


def test_a_gated_model_says_how_to_get_it(served):
    served.respond = lambda _: (401, {}, {"x-error-code": "GatedRepo"})
    with pytest.raises(DownloadError, match=r"Accept its terms.*HF_TOKEN"):
        hub.locate("ward/gated")


def test_a_reasoner_that_cannot_be_downloaded_is_an_error(served, cli, film):
    served.commits = []
    code, output, _ = cli("consult", film, "--reasoner", "hf:ward/model", "--region", "chest", "--json")
    assert (code, ["could not be downloaded" in error for error in json.loads(output)["errors"]]) == (1, [True])


def test_the_doctor_fetches_the_models_of_readers(served):
    readers = [{"model": "classifier:ward/vit"}, {"model": "zero-shot:ward/clip"}]
    config = Config(readers=readers, panel=["hf:ward/model"], probes={"shipped": False})
    before, after = ({m["model"]: m["state"] for m in doctor.examine(config, d)["models"]} for d in (False, True))
    assert before["ward/vit"] == before["ward/clip"] == "missing: use --download"
    assert set(after.values()) == {"on this machine"}


def test_every_default_model_is_pinned():
    assert set(doctor.local_models(Config(profile="cpu"))) <= hub._PINNED.keys()
