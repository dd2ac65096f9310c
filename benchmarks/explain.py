"""Whether `--explain` names the weakness that was planted in each scripted agent, and at what cost in calls.

python benchmarks/explain.py OUT [--films 20] [--seed 0]
"""

import argparse
import json
import statistics
from pathlib import Path

import planted

import curbside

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
    parser.add_argument("out", type=Path)
    parser.add_argument("--films", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--suites", default="text,distractors,injection")
    given = parser.parse_args()
    films, calls = planted.films()[given.seed * given.films :][: given.films], []
    print("| Agent | Flips | Shrunk | Median calls | As planted | First cause |\n|---|---|---|---|---|---|")
    for agent, expected in EXPECTED.items():
        out = given.out / agent.__name__
        run = curbside.stress(films, agent, suites=given.suites, seed=given.seed, explain=True, out=out)
        (found,) = run.summary["causes"].values()
        first = found["causes"][0] if found["causes"] else {"kind": None, "says": "None"}
        calls += [json.loads(line)["calls"] for line in (out / "causes.jsonl").read_text().splitlines()]
        cells = [found["flips"], found["shrunk"], found["median_calls"], first["kind"] == expected, first["says"]]
        print(f"| {agent.__name__} | {' | '.join(map(str, cells))} |", flush=True)
    print(
        f"\n{len(calls)} flips were shrunk, at a median of {statistics.median(calls):g} calls and at most {max(calls)}."
    )


if __name__ == "__main__":
    main()
