"""The token gate behind nginx."""

import socket
import subprocess
import time

import httpx
import pytest
from playwright.sync_api import expect

from curbside.web.app import create_app
from tests.programs import need
from tests.servers import free_port, serving
from tests.web.test_browser import consult

TOKEN = "a-token-of-some-length"


@pytest.fixture(params=["", "proxy_set_header Host $http_host;"], ids=["its own Host", "the browser's Host"])
def proxy(request, config, tmp_path):
    port, nginx = free_port(), need("nginx", "/usr/sbin/nginx")
    with serving(create_app(config, token=TOKEN, any_host=True)) as url:
        folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {folders}"
            f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {url}; {request.param} }} }} }}"
        )
        with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
            for _ in range(200):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
            process.terminate()


def test_the_gate_holds_and_a_browser_gets_through(proxy, page, film):
    with httpx.Client(base_url=proxy, trust_env=False) as client:
        bearer = {"authorization": f"Bearer {TOKEN}"}
        assert [client.get("/api/traces", headers=headers).status_code for headers in ({}, bearer)] == [401, 200]
        assert client.get("/static/../api/traces").status_code == 401
        assert (
            client.post("/api/consults", json={}, headers=bearer | {"origin": "http://other.invalid"}).status_code
            == 403
        )
        assert client.post("/sign-in", data={"token": TOKEN, "next": "//other.invalid"}).headers["location"] == "/"
    page.goto(f"{proxy}/runs")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Runs")
    consult(page, proxy, film, "Cough.")
    assert page.url.startswith(proxy)
