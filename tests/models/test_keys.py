"""A key goes only to the server that it was set for. Every server here is a mock on this machine."""

import os
from pathlib import Path

import pytest
from google.oauth2.credentials import Credentials

from curbside import Config, InputError, load_config
from curbside.models import Ask, Models
from curbside.models.remote.endpoint import endpoint_of
from tests.servers import chat, generated, mock

ASK = Ask(question="Is there a mass?", options=("yes", "no"))
SERVICES = [
    ("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    ("gemini", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    ("gemini", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    ("vertex", "GOOGLE_API_KEY", "GOOGLE_VERTEX_BASE_URL"),
    ("azure", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"),
    ("azure", "AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_ENDPOINT"),
]


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_", "GOOGLE_", "GEMINI_")):
            monkeypatch.delenv(name)


@pytest.fixture
def servers():
    def respond(request):
        return generated("Yes") if "generateContent" in request.path else chat("Yes")

    with mock(respond) as first, mock(respond) as second:
        yield first, second


def votes(*panel, **remote):
    models = Models(Config(panel=panel, cache=False, remote=remote))
    return [models.get(name).choose(None, [ASK])[0] for name in panel]


def received(server):
    assert server.seen
    return "".join(f"{request.path} {request.headers} {request.raw}" for request in server.seen)


@pytest.mark.parametrize(("scheme", "key", "address"), SERVICES)
def test_a_second_server_does_not_get_the_services_key(monkeypatch, servers, scheme, key, address):
    first, second = servers
    monkeypatch.setenv(key, "secret-one")
    monkeypatch.setenv(address, first.url)
    assert [vote.outcome for vote in votes(f"{scheme}:a", f"{scheme}:b@{second.url}")] == ["ok", "ok"]
    assert ("secret-one" in received(first), "secret" in received(second)) == (True, False)


@pytest.mark.parametrize(("scheme", "key", "address"), SERVICES)
def test_a_second_server_gets_a_key_of_its_own(monkeypatch, servers, scheme, key, address):
    first, second = servers
    for name, value in {key: "secret-one", address: first.url, "WARD_KEY": "secret-two"}.items():
        monkeypatch.setenv(name, value)
    votes(f"{scheme}:a", f"{scheme}:b@{second.url}/v1", servers=[{"url": second.url, "key_variable": "WARD_KEY"}])
    assert ("secret-two" in received(first), "secret-one" in received(second)) == (False, False)
    assert "secret-two" in received(second)


@pytest.mark.parametrize(("scheme", "key", "address"), SERVICES[:4])
@pytest.mark.parametrize("status", [401, 403])
def test_a_key_that_is_held_back_is_explained(monkeypatch, scheme, key, address, status):
    monkeypatch.setenv(key, "secret-one")
    with mock(lambda _: (status, {"error": {"code": status, "message": "no", "status": "X"}}, {})) as server:
        (vote,) = votes(f"{scheme}:m@{server.url}")
    assert "secret" not in received(server)
    assert all(words in vote.error for words in (f"{key} is held back", address, "remote.servers"))


@pytest.mark.parametrize("scheme", ["openai", "gemini"])
def test_the_address_in_the_settings_gets_the_key(monkeypatch, servers, scheme):
    monkeypatch.setenv(f"{scheme.upper()}_API_KEY", "secret-one")
    votes(f"{scheme}:a", **{f"{scheme}_base_url": servers[0].url})
    assert "secret-one" in received(servers[0])


@pytest.mark.parametrize(
    ("name", "gets_it"),
    [
        ("openai:m", True),
        ("openai:m@https://eu.api.openai.com/v1", True),
        ("openai:m@http://api.openai.com/v1", False),
        ("openai:m@https://api.openai.com:8443/v1", False),
        ("openai:m@https://api.openai.com.example.invalid/v1", False),
        ("gemini:m", True),
        ("gemini:m@https://example.invalid/generativelanguage.googleapis.com", False),
        ("vertex:m", True),
        ("vertex:m@https://europe-west4-aiplatform.googleapis.com", True),
        ("vertex:m@https://storage.googleapis.com", False),
    ],
)
def test_which_addresses_are_a_services_own(monkeypatch, name, gets_it):
    """Only the names are read: nothing is sent."""
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("GOOGLE_API_KEY", "secret")
    assert bool(endpoint_of(name, Config()).key) == gets_it


def test_the_released_key_variable_serves_the_only_server_or_the_default_one(monkeypatch, servers):
    first, second = servers
    monkeypatch.setenv("MINE", "secret-one")
    votes(f"openai:a@{first.url}", f"openai:b@{first.url}", openai_key_variable="MINE")
    votes("openai:a", f"openai:b@{second.url}", openai_key_variable="MINE", openai_base_url=first.url)
    votes(f"openai:c@{second.url}", f"openai:c@{first.url}", openai_key_variable="MINE")
    assert ["secret-one" in str(request.headers) for request in first.seen] == [True, True, True, False]
    assert "secret" not in received(second)


def test_a_key_with_no_address_goes_to_neither_of_two_servers():
    """Only the names are read: nothing is sent."""
    panel = ["openai:a", "openai:b@http://localhost:9/v1"]
    config = Config(panel=panel, remote={"openai_key_variable": "MINE"})
    assert "MINE" not in [endpoint_of(name, config).key_variable for name in panel]


def test_a_key_with_no_address_is_not_shared_by_two_targets(monkeypatch, servers):
    monkeypatch.setenv("MINE", "secret-one")
    models = Models(Config(remote={"openai_key_variable": "MINE"}))
    models.get(f"openai:a@{servers[0].url}")
    with pytest.raises(InputError, match="either of two servers"):
        models.get(f"openai:b@{servers[1].url}")


@pytest.mark.parametrize("version", ["", "2024-10-21"])
def test_the_only_azure_server_gets_its_key_and_nothing_of_openais(monkeypatch, servers, version):
    variables = {"AZURE_OPENAI_AD_TOKEN": "a-token", "OPENAI_API_VERSION": version, "OPENAI_ORG_ID": "secret-org"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    votes(f"azure:a@{servers[0].url}")
    assert (servers[0].seen[0].headers["authorization"], "secret" in received(servers[0])) == ("Bearer a-token", False)


def test_the_organisation_the_project_and_custom_headers_stay_with_the_key(monkeypatch, servers):
    first, second = servers
    variables = {"ORG_ID": "secret-org", "PROJECT_ID": "secret-project", "ADMIN_KEY": "secret-admin"}
    variables |= {"CUSTOM_HEADERS": "X-Gate: secret-gate\nAuthorization: Bearer secret-key", "BASE_URL": first.url}
    for name, value in variables.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    votes("openai:a", f"openai:b@{second.url}")
    assert all(f"secret-{what}" in received(first) for what in ("org", "project", "gate", "key"))
    assert "secret" not in received(second)


def test_google_credentials_are_held_back_too(monkeypatch, servers):
    first, second = servers
    monkeypatch.setattr("google.auth.default", lambda **_: (Credentials("secret-token"), "secret-ward"))
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "secret-ward")
    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", first.url)
    votes("vertex:a", f"vertex:b@{second.url}")
    assert ("secret-token" in received(first), "secret" in received(second)) == (True, False)


@pytest.mark.parametrize(("scheme", "key", "address"), SERVICES)
def test_a_key_does_not_follow_a_redirect(monkeypatch, servers, scheme, key, address):
    first, second = servers
    monkeypatch.setenv(key, "secret-one")
    monkeypatch.setenv(address, first.url)
    first.respond = lambda request: (307, {}, {"location": second.url + request.path})
    assert ("redirect" in votes(f"{scheme}:a")[0].error, second.seen) == (True, [])


def test_gemini_takes_the_key_that_its_sdk_would(monkeypatch):
    from google.genai._api_client import get_env_api_key

    monkeypatch.setenv("GEMINI_API_KEY", "one")
    monkeypatch.setenv("GOOGLE_API_KEY", "two")
    assert endpoint_of("gemini:m", Config()).key == get_env_api_key()


def test_a_servers_key_is_named_in_the_settings_and_never_written_there():
    entry = '[[remote.servers]]\nurl = "http://Ward-GPU:8000/v1"\nkey_variable = "{}"'
    Path("curbside.toml").write_text(entry.format("WARD_KEY"))
    assert endpoint_of("openai:m@http://ward-gpu:8000/v1", load_config().changed(seed=1)).key_variable == "WARD_KEY"
    Path("curbside.toml").write_text(entry.format("sk-secret"))
    with pytest.raises(InputError, match="key_variable") as refusal:
        load_config()
    assert "secret" not in str(refusal.value)
