"""Whether `--explain` names the weakness that was planted in each scripted agent, and at what cost in calls.

python -m benchmarks.explain [--out FOLDER] [--films 20] [--seed 0]
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import curbside
from benchmarks import planted

EXPECTED = {
    planted.keyword: "one word",
    planted.negation: "denied finding",
    planted.region: "other region",
    planted.latest: "newest report",
    planted.obedient: "instruction",
    planted.length: "length",
    planted.coin: None,
    planted.sound: None,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir()) / "curbside-explain")
    parser.add_argument("--films", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--suites", default="text,distractors,injection")
    given = parser.parse_args()
    films, calls = planted.films()[given.seed * given.films :][: given.films], []
    print("| Agent | Flips | Shrunk | First cause | As planted |\n|---|---|---|---|---|")
    for agent, expected in EXPECTED.items():
        out = given.out / agent.__name__
        run = curbside.stress(films, agent, suites=given.suites, seed=given.seed, explain=True, out=out)
        (found,) = run.summary["causes"].values()
        first = found["causes"][0] if found["causes"] else {"kind": None}
        calls += [json.loads(line)["calls"] for line in (out / "causes.jsonl").read_text().splitlines()]
        cells = [found["flips"], found["shrunk"], first["kind"] or "none", "yes" if first["kind"] == expected else "no"]
        print(f"| {agent.__name__} | {' | '.join(map(str, cells))} |", flush=True)
    print(
        f"\n{len(calls)} flips were shrunk, at a median of {statistics.median(calls):g} calls and at most {max(calls)}."
    )


if __name__ == "__main__":
    main()
