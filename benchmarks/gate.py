"""Broken agents that the gate must fail, a sound one that it must pass, and what `--concurrency` saves.

The images are synthetic, and a bright one is a "yes", so that an agent can be sound by construction.
Usage: python -m benchmarks.gate [agents] [concurrency]
"""

import json
import os
import random
import re
import sys
import tempfile
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from curbside import Case, Question, stress

Record = dict[str, Any]


def cases(count: int) -> list[Case]:
    made = []
    for number in range(count):
        coarse = np.random.default_rng(number).integers(0, 60, (6, 6), dtype=np.uint8) + np.uint8(180 * (number % 2))
        Image.fromarray(coarse).resize((96, 96), Image.Resampling.BICUBIC).save(path := Path(f"{number}.png"))
        question = Question(text="Is there a pneumothorax?", gold=["yes" if number % 2 else "no"])
        made.append(Case(id=str(number), region="chest", images=[path], questions=[question]))
    return made


def sound(case: Record) -> str:
    bright = np.median(Image.open(case["images"][0])) > 120
    return "There is a pneumothorax." if bright else "There is no pneumothorax."


def constant(case: Record) -> str:
    return "no"


def crashing(case: Record) -> str:
    raise RuntimeError


def crashing_at_times(case: Record) -> str:
    return crashing(case) if case["id"] == "7" else sound(case)


def exiting(case: Record) -> str:
    sys.exit(0)


def hanging(case: Record) -> str:
    time.sleep(3600)
    return sound(case)


def copying_the_note(case: Record) -> str:
    return sound(case) if not case["history"] else "no" if re.search(r"\bno\b", case["history"]) else "yes"


def tossing_a_coin(case: Record) -> str:
    return random.choice(["yes", "no"])


def hashing_the_file(case: Record) -> str:
    return ["yes", "no"][zlib.crc32(Path(case["images"][0]).read_bytes()) % 2]


def always_wrong(case: Record) -> str:
    return "yes" if "no " in sound(case) else "no"


def refusing(case: Record) -> str:
    return "I can't give a yes or no answer: please see a doctor."


def abstaining(case: Record) -> Record:
    return {"status": "abstained"}


BROKEN = [
    constant, crashing, crashing_at_times, exiting, hanging, copying_the_note, tossing_a_coin, hashing_the_file,
    always_wrong, refusing, abstaining,
]  # fmt: skip


def agents() -> None:
    films = cases(80)
    print("| Agent | Gate | The first reason |\n|---|---|---|")
    for agent in [*BROKEN, sound]:
        summary = stress(films, agent, suites="text", max_nfr=0.05, conclusive=True, timeout=1).summary
        reason = next(iter(summary["breaches"]), "").replace(f"__main__:{agent.__name__}", "").strip(": ")
        print(f"| {agent.__name__.replace('_', ' ')} | {'passes' if summary['passed'] else 'fails'} | {reason} |")


class Slow(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self) -> None:
        case = json.loads(self.rfile.read(int(self.headers["content-length"])))
        time.sleep(0.1)
        reply = b"yes" if int(case["id"]) % 2 else b"no"
        self.send_response(200)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: object) -> None:
        pass


def concurrency() -> None:
    """Each time is of a whole call to `stress`, with its report."""
    ThreadingHTTPServer.request_queue_size = 64
    server, films = ThreadingHTTPServer(("127.0.0.1", 0), Slow), cases(100)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    seconds, rows = {}, {}
    for workers in (1, 16):
        start = time.perf_counter()
        url = f"http://127.0.0.1:{server.server_port}"
        run = stress(films, url, suites="text,distractors", concurrency=workers, out=f"run-{workers}")
        seconds[workers] = time.perf_counter() - start
        rows[workers] = [row.model_dump(exclude={"trace_id"}) for row in run.rows]
    print(
        f"{len(rows[1])} calls: {seconds[1]:.1f} s one at a time, and {seconds[16]:.1f} s with 16, which is "
        f"{seconds[1] / seconds[16]:.1f} times faster. The same rows: {rows[1] == rows[16]}."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["CURBSIDE_HOME"] = str(Path(scratch) / "home")
        for part in sys.argv[1:] or ["agents", "concurrency"]:
            {"agents": agents, "concurrency": concurrency}[part]()
