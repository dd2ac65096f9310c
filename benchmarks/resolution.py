"""Whether one film gets one read at any resolution or compression, through whole consults.

Each of NIH's 1,024-pixel originals is set against its 448-pixel JPEG. They are films that the reader was fitted on.
Every fourth is also stored in other ways.

Usage: CURBSIDE_DATA=... python benchmarks/resolution.py
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from curbside import Case, Config
from curbside.graph import Consultant

DATA = Path(os.environ["CURBSIDE_DATA"])
# The side in pixels, and the JPEG quality, or None for a PNG.
VARIANTS = [(512, None), (300, None), (1024, 40), (448, 60)]


def read(consultant: Consultant, film: Path) -> tuple[float, bool]:
    """The chance of an abnormality, and whether the reader declined the film."""
    case = Case(images=[film], specialty="radiology", region="chest", questions=[{"id": "abnormal"}])
    answer = consultant.consult(case).answer_to("abnormal")
    return answer.probabilities["yes"], bool(answer.probes[0].declined)


def stored(original: Path, side: int, quality: int | None, folder: Path) -> Path:
    path = folder / ("film.jpg" if quality else "film.png")
    Image.open(original).convert("L").resize((side, side), Image.Resampling.LANCZOS).save(path, quality=quality)
    return path


def report(name: str, reads: list[tuple[float, bool]], jpegs: list[tuple[float, bool]]) -> None:
    change = np.array(reads)[:, 0] - np.array(jpegs)[:, 0]
    print(
        f"{name}, {len(reads)} films: mean change {change.mean():+.3f}, mean absolute change {abs(change).mean():.3f}, "
        f"largest {abs(change).max():.3f}; {sum(declined for _, declined in reads)} declined, "
        f"against {sum(declined for _, declined in jpegs)} of their JPEGs",
        flush=True,
    )


def main() -> None:
    consultant = Consultant(Config(profile="cpu", retrieval=False))
    originals = sorted((DATA / "nih-originals").iterdir())
    jpegs = [read(consultant, DATA / "nih-cxr14/images" / f"{film.stem}.jpg") for film in originals]
    report("Originals", [read(consultant, film) for film in originals], jpegs)
    with tempfile.TemporaryDirectory() as folder:
        for side, quality in VARIANTS:
            reads = [read(consultant, stored(film, side, quality, Path(folder))) for film in originals[::4]]
            report(f"{side} pixels, {f'JPEG quality {quality}' if quality else 'PNG'}", reads, jpegs[::4])


if __name__ == "__main__":
    main()
