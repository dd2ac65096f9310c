"""Speed, as ratios to a baseline in the same run. Every command has the default settings and an empty home.

Usage: CURBSIDE_DATA=... python -m benchmarks.speed list|chest|runtime|panel
Each part prints one table. `chest` needs the git history, for the last release's code. The models must be downloaded.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import curbside
from benchmarks.common import DATA
from curbside.cases.images import read_image
from curbside.models import Models, Request
from curbside.models.onnx.vision import OnnxVision

RELEASE = "9f512d4"
ROOT = Path(__file__).resolve().parents[1]
FILMS = sorted((DATA / "nih-cxr14" / "images").glob("*"))[::40]
ASKED = ["--history", "Cough for three weeks. The lungs are clear.", "--question", "Is there a pleural effusion?"]
SHORT_LIST, LONG_LIST = 8, 64


def seconds(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def installed(folder: Path, commit: str = "") -> Path:
    """A copy of today's code or of a commit's, compiled as pip leaves it."""
    if commit:
        folder.mkdir()
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit, "curbside"])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    else:
        shutil.copytree(ROOT / "curbside", folder / "curbside")
    compileall.compile_dir(folder, quiet=1)
    return folder


def consult(code: Path, *arguments: str | Path, **variables: str) -> float:
    """The seconds of a whole command, imports included."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | variables | {"CURBSIDE_HOME": home, "PYTHONPATH": str(code)}
        words = [sys.executable, "-m", "curbside", "consult", *arguments]
        return seconds(subprocess.run, words, env=environment, cwd=home, check=True, capture_output=True)


def table(titles: Sequence[str], *rows: tuple[str, float, float]) -> None:
    print(f"| {' | '.join(titles)} | Ratio |\n|---|---|---|---|")
    for name, measured, baseline in rows:
        print(f"| {name} | {measured:.2f} | {baseline:.2f} | {measured / baseline:.2f} |")


def film_list(scratch: Path) -> None:
    """`consult FOLDER --csv`, beside the passes of the encoder that its films need, run one after another.

    A film needs three, at three sizes: to check it, to tell its kind, and to read it. A pass goes from normalised
    pixels to hidden states, on every core. Decoding, resizing, the heads and the text models count against the list.
    """
    code = installed(scratch / "code")
    with patch.object(OnnxVision, "forward", autospec=True, side_effect=OnnxVision.forward) as spy:
        curbside.consult({"images": [FILMS[0]]}, {"home": scratch / "home"})
    passes = [call.args for call in spy.call_args_list]
    assert len({pixels.shape for _, pixels, _ in passes}) == len(passes), "a film went through one pass twice"

    def listed(count: int) -> float:
        (folder := scratch / str(count)).mkdir()
        for film in FILMS[:count]:
            shutil.copy(film, folder)
        return consult(code, folder, "--csv", scratch / "list.csv")

    def bare(count: int) -> float:
        return sum(seconds(OnnxVision.forward, *arguments) for arguments in passes * count)

    # Half of the passes are timed before the long list and half after it, since a machine's speed drifts.
    short, before, long, after = listed(SHORT_LIST), bare(LONG_LIST // 2), listed(LONG_LIST), bare(LONG_LIST // 2)
    film = (before + after) / LONG_LIST
    table(
        ["A list of chest films", "Seconds", "Seconds of its encoder's passes"],
        (f"{SHORT_LIST} films, with start-up", short, SHORT_LIST * film),
        (f"{LONG_LIST} films, with start-up", long, LONG_LIST * film),
        ("Each further film", (long - short) / (LONG_LIST - SHORT_LIST), film),
    )


def in_turns(name: str, first: Callable[[Path], float], second: Callable[[Path], float]) -> tuple[str, float, float]:
    """The median seconds of each, after a turn that reads the models into the system's cache."""
    turns = [(first(film), second(film)) for film in FILMS[:4]]
    return name, median(turn[0] for turn in turns[1:]), median(turn[1] for turn in turns[1:])


def chest(scratch: Path) -> None:
    code, release = installed(scratch / "code"), installed(scratch / "release", RELEASE)
    row = in_turns("Cold", lambda film: consult(code, film, *ASKED), lambda film: consult(release, film, *ASKED))
    table(["A chest consult", "Seconds", f"Seconds of release {RELEASE}"], row)


def runtime(scratch: Path) -> None:
    code = installed(scratch / "code")

    def on(name: str) -> Callable[[Path], float]:
        return lambda film: consult(code, film, *ASKED, CURBSIDE_RUNTIME=name)

    table(["A chest consult", "Seconds on torch", "Seconds on ONNX Runtime"], in_turns("Cold", on("torch"), on("onnx")))


def panel(scratch: Path) -> None:
    """The default panel on nine questions, beside one `generate` for each model and question."""
    from curbside.engine.bare import written_prompt
    from curbside.models.hf.backend import TransformersBackend
    from curbside.readers.panel import PanelQuestion, ask_panel
    from curbside.specialties import Catalog
    from curbside.text.questions.subjects import from_template

    config = curbside.Config(home=scratch, cache=False)
    first, photo = map(read_image, sorted((DATA / "pad-ufes-20" / "images").glob("*.png"))[:2])
    names = "extent site size onset morphology itch colour count texture".split()
    questions = [PanelQuestion.of(from_template(Catalog().get("dermatology"), name)) for name in names]
    ask_panel(Models(config), config.panel, [first], questions[:1])  # this loads the models
    packed, plain = seconds(ask_panel, Models(config), config.panel, [photo], questions), 0.0
    requests = [Request(instruction=written_prompt(question)[1], max_tokens=16) for question in questions]
    for member in config.panel:
        backend = TransformersBackend(member.model.removeprefix("hf:"), share_prefix=False)
        backend.write(None, requests[:1])
        plain += seconds(backend.write, photo, requests)
    table(["The panel", "Seconds, one by one", "Seconds, packed"], ("Nine questions on a photo", plain, packed))


PARTS = {"list": film_list, "chest": chest, "runtime": runtime, "panel": panel}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in PARTS:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        PARTS[sys.argv[1]](Path(folder))
