"""Warm consult times and peak memory, with the disk cache off, beside one `generate` per model, image and question.

Usage: python benchmarks/consult.py
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from curbside import Case, Config, Question
from curbside.cases.images import read_image
from curbside.graph import Consultant
from curbside.models import Request
from curbside.models.hf.runners import PlainRunner
from curbside.specialties.questions import default_queries

HISTORY = "62-year-old man. A spot on the nose for eight months. It itches and does not hurt."
NINE = [Question(id=name) for name in "extent site size onset morphology itch colour count texture".split()]


def photos() -> Iterator[Path]:
    """Every consult gets new photos, so that no encoded image is reused between timings."""
    folder = Path(os.environ.get("CURBSIDE_DATA", "")) / "pad-ufes-20" / "images"
    if not folder.is_dir():
        sys.exit("Set CURBSIDE_DATA to a folder that holds pad-ufes-20/images.")
    return iter(sorted(folder.glob("*.png"))[::7])


def timed(consultant: Consultant, images: list[Path], questions: list[Question]) -> tuple[float, int]:
    start = time.perf_counter()
    result = consultant.consult(Case(images=images, history=HISTORY, questions=questions))
    return time.perf_counter() - start, sum(answer.reflected for answer in result.answers)


def baseline(consultant: Consultant, images: list[Path], count: int) -> float:
    import torch

    queries = default_queries(consultant.tools.catalog.get("dermatology"), "skin")[:count]
    start = time.perf_counter()
    for member in consultant.config.panel:
        loaded = consultant.tools.models.get(member.model).backend.runner
        plain = PlainRunner(loaded.model, loaded.prompter)
        for picture in map(read_image, images):
            for query in queries:
                request = Request(instruction=f"{query.text}\nOptions: {', '.join(query.options)}.", max_tokens=8)
                with torch.inference_mode():
                    plain.generate(picture, loaded.prompter.render(HISTORY, request.instruction, True)[0], request)
    return time.perf_counter() - start


def main() -> None:
    fresh = photos()
    with tempfile.TemporaryDirectory() as home:
        usual = Consultant(Config(home=Path(home), cache=False))
        doubting = Consultant(usual.config.changed(reflect_below=1.0))
        timed(usual, [next(fresh)], NINE)
        print("| Consult | Seconds | Reflected | Baseline, seconds | Ratio |\n|---|---|---|---|---|")
        for size, count, questions in (
            ("1 image, 1 question", 1, [Question(id="texture")]),
            ("3 images, 9 questions", 3, NINE),
        ):
            reference = baseline(usual, [next(fresh) for _ in range(count)], len(questions))
            for label, consultant in ((size, usual), (f"{size}, all in doubt", doubting)):
                seconds, reflected = timed(consultant, [next(fresh) for _ in range(count)], questions)
                print(
                    f"| {label} | {seconds:.1f} | {reflected} | {reference:.1f} | {seconds / reference:.2f} |",
                    flush=True,
                )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\nPeak memory: {peak / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
