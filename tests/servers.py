"""Loopback servers for tests."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import uvicorn


@contextmanager
def mock(respond):
    """`respond(request)` gives a body, or a status, a body and headers. Every request is kept in `seen`."""
    state = SimpleNamespace(seen=[], respond=respond, busy=0, busiest=0)
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            raw = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = SimpleNamespace(
                path=self.path,
                headers=self.headers,
                content=raw,
                raw=raw.decode(errors="replace"),
                body=None if "protobuf" in self.headers.get("content-type", "") else json.loads(raw or "null"),
                at=time.monotonic(),
            )
            with lock:
                state.seen.append(request)
                state.busy += 1
                state.busiest = max(state.busiest, state.busy)
            reply = state.respond(request)
            with lock:
                state.busy -= 1
            status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"content-type": "application/json", "content-length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

        do_GET = do_HEAD = do_POST

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # a client that timed out has hung up
    state.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield state
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def serving(app, port=0):
    with socket.create_server(("127.0.0.1", port)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def chat(text=None, finish="stop", logprobs=None, **message):
    top = [{"token": token, "logprob": score, "bytes": None} for token, score in (logprobs or {}).items()]
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]} if top else None
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}


def generated(text=None, finish="STOP", logprobs=None, parts=None):
    candidate = {"finishReason": finish, "content": {"role": "model", "parts": parts or [{"text": text or ""}]}}
    if logprobs:
        top = [{"token": token, "logProbability": score} for token, score in logprobs.items()]
        candidate["logprobsResult"] = {"topCandidates": [{"candidates": top}]}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10}}
