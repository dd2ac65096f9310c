"""Speed and memory, each beside a baseline in the same run, with the default settings and a fresh home.

Usage: CURBSIDE_DATA=... python benchmarks/speed.py [chest] [cold] [warm] [panel] [passes]
`chest`, `cold` and `panel` need the git history, for the last release's code. The models must have been downloaded.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from curbside import Case, Config, Question, evaluate
from curbside.cases.images import read_image
from curbside.graph import Consultant
from curbside.models import Models, Request, encoders
from curbside.probing.features import ENCODER
from curbside.probing.framing import framed

RELEASE = "9f512d4"
ROOT, DATA = Path(__file__).resolve().parents[1], Path(os.environ["CURBSIDE_DATA"])
FILMS = sorted((DATA / "nih-cxr14" / "images").iterdir())[::40]
PHOTOS = sorted((DATA / "pad-ufes-20" / "images").glob("*.png"))
HISTORY, EFFUSION = "Cough for three weeks. The lungs are clear.", "Is there a pleural effusion?"
# The release's panel on the same photos and questions, under the names that it had then.
RELEASED_PANEL = """
import sys, time
from curbside import Config
from curbside.cases.images import read_image
from curbside.models import Models
from curbside.specialties import Catalog
from curbside.interpretation.subjects import from_template
from curbside.readers.panel import PanelQuestion, ask_panel

config, (first, *pictures) = Config(cache=False), map(read_image, sys.argv[2:])
questions = [PanelQuestion.of(from_template(Catalog().get("dermatology"), name)) for name in sys.argv[1].split()]
ask_panel(Models(config), config.panel, [first], questions[:1])
start = time.perf_counter()
ask_panel(Models(config), config.panel, pictures, questions)
print(time.perf_counter() - start)
"""
# The median seconds of a consult, on films that the process has not seen, once its models are loaded.
WARM_CONSULT = """
import statistics, sys, time
from curbside.graph import Consultant

consultant, times = Consultant(), []
for film in sys.argv[3:]:
    start = time.perf_counter()
    consultant.consult({"images": [film], "history": sys.argv[1], "questions": [sys.argv[2]]})
    times.append(time.perf_counter() - start)
print(statistics.median(times[1:]), statistics.mean(times[1:]))
"""
NINE = "extent site size onset morphology itch colour count texture".split()


def seconds(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def command(code: Path, *arguments: str | Path) -> float:
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"CURBSIDE_HOME": home, "PYTHONPATH": str(code)}
        words = [sys.executable, "-m", "curbside", "consult", *arguments]
        return seconds(subprocess.run, words, env=environment, cwd=home, check=True, capture_output=True)


def unpack_release(folder: Path) -> None:
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, "curbside"], check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)


def chest(scratch: Path) -> None:
    """A chest consult beside the release's. The two take turns, and each turn has a fresh home."""
    unpack_release(scratch)

    def warm_seconds(code: Path) -> list[float]:
        with tempfile.TemporaryDirectory() as home:
            environment = os.environ | {"CURBSIDE_HOME": home, "PYTHONPATH": str(code)}
            words = [sys.executable, "-c", WARM_CONSULT, HISTORY, EFFUSION, *FILMS[:13]]
            return list(map(float, subprocess.check_output(words, env=environment, cwd=home).split()))

    turns = [[warm_seconds(code) for code in (scratch, ROOT)] for _ in range(2)]
    asked = ["--history", HISTORY, "--question", EFFUSION]
    colds = [[command(code, film, *asked) for code in (scratch, ROOT)] for film in FILMS[:5]]
    medians, means = np.mean(turns, axis=0).T
    print(f"| A chest consult | Seconds at {RELEASE} | Seconds | Ratio |\n|---|---|---|---|")
    for name, (before, now) in {"Warm, median": medians, "Warm, mean": means, "Cold": np.median(colds, 0)}.items():
        print(f"| {name} | {before:.2f} | {now:.2f} | {now / before:.2f} |")


def cold(scratch: Path) -> None:
    """Whole commands, imports included."""
    unpack_release(scratch)
    cases = [
        {"id": film.stem, "images": [str(film)], "history": HISTORY, "questions": [EFFUSION]} for film in FILMS[:8]
    ]
    (scratch / "eight.json").write_text(json.dumps(cases))
    work: dict[str, list[str | Path]] = {
        "A chest consult": [FILMS[0], "--history", HISTORY, "--question", EFFUSION],
        "A cancer question": [PHOTOS[0], "--question", "Is this lesion a skin cancer?"],
        "A file of eight films": [scratch / "eight.json"],
    }
    for code in (scratch, ROOT):  # this compiles the code, and reads the models into the system's cache
        command(code, *work["A cancer question"])
    print(f"| Cold | Seconds at {RELEASE} | Seconds now | Times faster |\n|---|---|---|---|")
    for name, arguments in work.items():
        before, now = command(scratch, *arguments), statistics.median(command(ROOT, *arguments) for _ in range(3))
        print(f"| {name} | {before:.1f} | {now:.1f} | {before / now:.1f} |", flush=True)


def warm(scratch: Path) -> None:
    """Medians over films that were not seen before. The bare pass is the chest reader's encoder, on torch."""
    consultant = Consultant(Config(home=scratch))
    cases = [Case(images=[film], history=HISTORY, questions=[Question(text=EFFUSION)]) for film in FILMS[:13]]
    whole = statistics.median([seconds(consultant.consult, case) for case in cases][2:])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"A warm chest consult takes {whole:.2f} s. Peak memory is {peak / 1e9:.2f} GB.")
    squares = [framed(read_image(film), "film") for film in FILMS[:13]]
    for runtime in ("onnx", "torch"):
        os.environ["CURBSIDE_RUNTIME"] = runtime
        bare = statistics.median([seconds(encoders.patch_tokens, ENCODER, "cpu", square) for square in squares][2:])
        print(f"That is {whole / bare:.2f} times the bare encoder's {bare:.2f} s on {runtime}.")


def panel(scratch: Path) -> None:
    """Three photos and nine questions, beside one `generate` for each model, photo and question."""
    from curbside.engine.bare import written_prompt
    from curbside.models.hf.backend import TransformersBackend
    from curbside.readers.panel import PanelQuestion, ask_panel
    from curbside.specialties import Catalog
    from curbside.text.questions.subjects import from_template

    unpack_release(scratch)
    words = [sys.executable, "-c", RELEASED_PANEL, " ".join(NINE), PHOTOS[1], *PHOTOS[:21:7]]
    before = float(
        subprocess.check_output(words, cwd=scratch, env=os.environ | {"CURBSIDE_HOME": str(scratch / "old")})
    )
    config, pictures = Config(home=scratch, cache=False), list(map(read_image, PHOTOS[:21:7]))
    questions = [PanelQuestion.of(from_template(Catalog().get("dermatology"), name)) for name in NINE]
    ask_panel(Models(config), config.panel, [read_image(PHOTOS[1])], questions[:1])  # this loads the models
    fast, baseline = seconds(ask_panel, Models(config), config.panel, pictures, questions), 0.0
    requests = [Request(instruction=written_prompt(question)[1], max_tokens=16) for question in questions]
    for member in config.panel:
        plain = TransformersBackend(member.model.removeprefix("hf:"), share_prefix=False)
        plain.write(None, requests[:1])
        baseline += sum(seconds(plain.write, picture, requests) for picture in pictures)
    print(f"The panel takes {fast:.1f} s, and the baseline {baseline:.0f} s: {baseline / fast:.1f} times faster.")
    print(f"At {RELEASE} it takes {before:.1f} s: {baseline / before:.1f} times faster.")


def passes(scratch: Path) -> None:
    """Forward passes of `eval --arms vote` on 64 images, in batches of 32."""
    name = "hf:HuggingFaceTB/SmolVLM-256M-Instruct"
    config, counted = Config(home=scratch, panel=[name], batch_size=32), {"tower": [], "decoder": []}
    model = Models(config).get(name).backend.loaded.runner.model
    for part, module in (("tower", model.model.vision_model), ("decoder", model.get_decoder())):
        module.register_forward_hook(lambda _, __, output, own=counted[part]: own.append(len(output[0])))
    question = Question(text=EFFUSION, gold=["no"])
    cases = [Case(id=film.stem, region="chest", images=[film], questions=[question]) for film in FILMS[:64]]
    evaluate(cases, "vote", out=scratch / "run", config=config)
    print(f"Images in each pass of the vision tower: {counted['tower']}. Of the decoder: {counted['decoder']}.")


PARTS = {"chest": chest, "cold": cold, "warm": warm, "panel": panel, "passes": passes}

if __name__ == "__main__":
    if len(sys.argv) == 2:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[sys.argv[1]](Path(folder))
    else:
        for part in sys.argv[1:] or PARTS:  # each in a process of its own, so that none warms another
            subprocess.run([sys.executable, __file__, part], check=True)
