"""How time and memory grow: each job at its usual size and at ten times that, each in a fresh process.

Only the films are read by a model. They are the demo's, each shifted a little so that no cache knows it.
Usage: python -m benchmarks.scale
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

import numpy as np
from PIL import Image

from curbside import Case, Config, Prior, Question
from curbside.graph import Consultant

SENTENCES = (
    "A 60-year-old man has had an itchy spot on the arm for {} days. It does not bleed, and his father had eczema. "
)
Work = Callable[[], object]


def case(number: int = 0, **fields: object) -> Case:
    questions = [Question(id="itch", gold=["yes"]), Question(id="onset")]
    return Case(
        **{
            "id": str(number),
            "specialty": "dermatology",
            "images": [],
            "history": SENTENCES.format(number),
            "questions": questions,
            **fields,
        }
    )


def evaluation(config: Config, size: int) -> Work:
    from curbside import evaluate

    return lambda: evaluate(
        [case(n) for n in range(size)], "graph", text_only=True, out=config.home / "run", config=config
    )


def history(config: Config, size: int) -> Work:
    text = "".join(map(SENTENCES.format, range(size // 100)))[:size]
    return lambda: Consultant(config).consult(case(history=text), text_only=True)


def priors(config: Config, size: int) -> Work:
    reports = [Prior(title="Skin check", text=SENTENCES.format(n) * 8) for n in range(size)]
    return lambda: Consultant(config).consult(case(priors=reports), text_only=True)


def pixels(config: Config, size: int) -> Work:
    side, file = int(1000 * size**0.5), config.home / "photo.jpg"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).resize((side, side)).save(file)
    return lambda: Consultant(config).admit(case(images=[file]))


def films(config: Config, size: int) -> Work:
    from curbside import evaluate
    from curbside.cases.demo import demo_case
    from curbside.cases.images import read_images

    film, question = read_images(demo_case().images[0])[0].within(600), Question(id="nodules", gold=["yes"])
    cases = []
    for number in range(size):
        film.rotate(0, translate=(number % 10, number // 10)).save(file := config.home / f"{number}.png")
        cases.append(Case(id=str(number), region="chest", images=[file], questions=[question]))
    return lambda: evaluate(cases, "graph", out=config.home / "run", config=config)


def pages(config: Config, size: int) -> Work:
    """A search of two words, which must read the text of every trace."""
    from fastapi.testclient import TestClient

    from curbside.web.app import create_app

    consultant = Consultant(config)
    store, first = (
        consultant.graph.traces,
        consultant.consult(case(history=SENTENCES.format(1) * 8), text_only=True).trace_id,
    )
    runs, summary = store.runs(first), store.summary(first)
    for _ in range(size - 1):
        name = str(uuid4())
        store.save_all(
            [run | {"id": str(uuid4()), "trace_id": name} for run in runs],
            summary.model_copy(update={"trace_id": name}),
        )
    client = TestClient(create_app(config), base_url="http://localhost")
    client.get("/traces").raise_for_status()  # the first page also compiles its template
    return lambda: client.get("/traces?search=itchy+absent").raise_for_status()


JOBS = {
    "Evaluation, cases": (evaluation, 100),
    "History, characters": (history, 20_000),
    "Priors": (priors, 20),
    "Batched chest films": (films, 8),
    "Image, megapixels": (pixels, 12),
    "Search; stored traces": (pages, 1000),
}


def measure(name: str, size: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        work = JOBS[name][0](Config(home=Path(home), retrieval=False), size)
        start = time.perf_counter()
        work()
        print(json.dumps([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000]))


def main() -> None:
    print("| Job | Usual size | Seconds | At ten times | Peak MB | At ten times |\n|---|---|---|---|---|---|")
    for name, (_, size) in JOBS.items():
        sizes = (size, 10 * size - (name.startswith("Image")))
        outputs = (
            subprocess.run([sys.executable, __file__, name, str(n)], check=True, capture_output=True).stdout
            for n in sizes
        )
        (t, m), (t10, m10) = map(json.loads, outputs)
        print(f"| {name} | {size:,} | {t:.2f} | {t10:.2f} | {m:.0f} | {m10:.0f} |", flush=True)


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main()
