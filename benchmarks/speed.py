"""Consults beside the baseline: one `generate` for each model, image and question, on the same pixels, dtype and
threads.

Usage: CURBSIDE_DATA=... python benchmarks/speed.py
The disk cache is off, and the models forget their images before each timing.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from curbside import Case, Config, Question
from curbside.cases.images import read_image
from curbside.evaluation.bare import written_prompt
from curbside.graph import Consultant
from curbside.interpretation.questions import from_template
from curbside.models import Request
from curbside.models.hf.backend import TransformersBackend
from curbside.models.hf.packing import packs
from curbside.readers.panel import PanelQuestion, ask_panel

HISTORY = "62-year-old man. A spot on the nose for eight months. It itches and does not hurt."
CANCER = "Is this lesion a skin cancer?"
NINE = "extent site size onset morphology itch colour count texture".split()


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def consult(consultant: Consultant, images: list[Path], names: list[str]) -> tuple[float, int, int]:
    """Its seconds, how many questions reflected, and how many could: those that read the image."""
    consultant.tools.models.forget()
    referral = consultant.admit(Case(images=images, history=HISTORY, questions=[Question(id=name) for name in names]))
    start = time.perf_counter()
    result = consultant.consult(referral)
    whole = time.perf_counter() - start
    return (
        whole,
        sum(answer.reflected for answer in result.answers),
        sum(bool(a.image_only.leaning) for a in result.answers),
    )


def matrix_rate(dtype: torch.dtype) -> float:
    a, b = torch.randn(1024, 768, dtype=dtype), torch.randn(768, 3072, dtype=dtype)
    return 2 * 1024 * 768 * 3072 / min(seconds(lambda: a @ b) for _ in range(20))


def needed_flops(backend: TransformersBackend, picture: Any, asks: list[Any]) -> float:
    """For one image: the tower and its attention, and each distinct token once through the decoder."""
    runner = backend.runner
    prompts = [runner.prompter.render("", ask.instruction, True, "Answer:" * ask.lettered)[0] for ask in asks]
    inputs = runner.inputs(prompts[0], picture)
    tokens = inputs["input_ids"].shape[1] - len(runner.prompter.tokens(prompts[0]))
    tokens += sum(len(pack.tokens) for pack in packs([runner.prompter.tokens(prompt) for prompt in prompts]))
    vision = runner.model.config.vision_config
    patches = (vision.image_size // vision.patch_size) ** 2
    weights = [
        sum(m.weight.numel() for m in part.modules() if isinstance(m, torch.nn.Linear))
        for part in (runner.model.model.vision_model, runner.model.get_decoder())
    ]
    return (
        2 * weights[0] * patches
        + 4 * vision.num_hidden_layers * patches**2 * vision.hidden_size
        + 2 * weights[1] * tokens
    )


def main() -> None:
    photos = sorted((Path(os.environ["CURBSIDE_DATA"]) / "pad-ufes-20" / "images").glob("*.png"))[:21:7]
    pictures, rows = list(map(read_image, photos)), []
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "curbside", "consult", photos[0], "--question", CANCER]
        environment = os.environ | {"CURBSIDE_HOME": home}
        cold, again = (
            seconds(lambda: subprocess.run(command, env=environment, check=True, capture_output=True)) for _ in "12"
        )

        usual = Consultant(Config(home=Path(home), cache=False))
        trusting, doubting, caching = (
            Consultant(usual.config.changed(**change))
            for change in ({"reflection": False}, {"reflect_below": 1.0}, {"cache": True})
        )
        models, panel = usual.tools.models, usual.config.panel
        questions = [PanelQuestion.of(from_template(usual.tools.catalog.get("dermatology"), name)) for name in NINE]
        consult(caching, photos[:1], NINE)  # this also loads the models
        consult(trusting, photos[:1], ["texture"])  # and this embeds the glossary with no cache
        framework = consult(caching, photos[:1], NINE)[0]
        models.forget()
        fast = seconds(lambda: ask_panel(models, panel, pictures, questions))
        rows.append(("Panel alone, 3 images, 9 questions", fast, 27))
        for count, names, consultants in (
            (1, ["texture"], [trusting, doubting]),
            (3, NINE, [trusting, usual, doubting]),
        ):
            for consultant in consultants:
                taken, reflected, possible = consult(consultant, photos[:count], names)
                name = f"Consult, {count} x {len(names)}, {reflected} of {possible} reflecting"
                rows.append((name, taken, count * len(names)))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

        baseline, flops, gap = 0.0, 0.0, 0.0
        for member in panel:
            plain = TransformersBackend(member.model.removeprefix("hf:"), share_prefix=False)
            asks = [ask for question in questions for ask in question.asks()]
            both = (backend.choose(pictures[0], asks[:2]) for backend in (plain, models.get(member.model)))
            gap = max(
                gap,
                *(
                    abs(a.probabilities[o] - b.probabilities[o])
                    for a, b in zip(*both, strict=True)
                    for o in a.probabilities
                ),
            )
            requests = [Request(instruction=written_prompt(question)[1], max_tokens=16) for question in questions]
            baseline += sum(seconds(lambda: plain.write(picture, requests)) for picture in pictures)  # noqa: B023
            flops += len(pictures) * needed_flops(plain, pictures[0], asks)
        rate = matrix_rate(plain.runner.model.dtype)

    print(
        f"{plain.dtype}, {torch.get_num_threads()} threads, {rate / 1e9:.0f} GFLOP/s. Baseline for 3 x 9: "
        f"{baseline:.0f} s.\n"
    )
    print("| Work | Seconds | Times faster than the baseline's panel |\n|---|---|---|")
    for name, taken, pairs in rows:
        print(f"| {name} | {taken:.1f} | {baseline * pairs / 27 / taken:.1f} |")
    print(
        f"\nThe panel takes {fast * rate / flops:.2f} times its floor. Its probabilities are within {gap:.0e} "
        "of the plain path's."
    )
    print(
        f"With every model call cached, nine questions take {framework:.2f} s: {framework / rows[-3][1]:.1%} "
        "of the 3 x 9 consult with none reflecting."
    )
    print(
        f"A cold command takes {cold:.1f} s, and its repeat {again:.1f} s. Peak memory before the baseline: "
        f"{peak / 1e9:.1f} GB."
    )


if __name__ == "__main__":
    main()
