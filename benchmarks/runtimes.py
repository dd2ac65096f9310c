"""Whether any answer changes when the shipped encoders run on ONNX Runtime and not on torch.

Usage: CURBSIDE_DATA=... python benchmarks/runtimes.py FOLDER [onnx|torch]
FOLDER keeps each runtime's runs and cache. With a runtime named, only that one is run.
"""

import os
import sys
from pathlib import Path

from curbside import Config, evaluate
from curbside.engine.rows import Row

DATA = Path(os.environ["CURBSIDE_DATA"])


def rows(folder: Path, data: str, runtime: str) -> list[Row]:
    os.environ["CURBSIDE_RUNTIME"] = runtime
    config = Config(profile="cpu", device="cpu", home=folder / runtime / "home")
    return evaluate(DATA / data, "graph", out=folder / runtime / data, config=config).rows


def main(folder: str, only: str = "") -> None:
    for data in ("nih-cxr14", "pad-ufes-20"):
        if only:
            rows(Path(folder).absolute(), data, only)
            continue
        pairs = list(zip(*(rows(Path(folder).absolute(), data, name) for name in ("onnx", "torch")), strict=True))
        answers = sum(a.status != b.status or (a.status == "answered" and a.leaning != b.leaning) for a, b in pairs)
        leanings = sum(a.leaning != b.leaning for a, b in pairs)
        gap = max(abs(p - b.probabilities.get(option, 0)) for a, b in pairs for option, p in a.probabilities.items())
        print(f"{data}, {len(pairs)} questions: {answers} answers and {leanings} leanings differ, by up to {gap:.0e}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
