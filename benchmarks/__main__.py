"""Writes docs/results.md from the stored outputs of the benchmarks that page.toml lists.

    python -m benchmarks                       # write the page
    python -m benchmarks "chest nih" lesion    # first run these again, and store what they print
    python -m benchmarks --all                 # first run all that are not marked as costly

An output's first line is the commit that made it. The figures of one page are of one commit, but for the costly ones,
whose outputs are cut down to a sentence or two.
"""

import argparse
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "results.md"
LAYOUT = tomllib.loads((HERE / "page.toml").read_text(encoding="utf-8"))
RUNS = [run for section in LAYOUT["sections"] for run in section["runs"]]


def stored(command: str) -> Path:
    return HERE / "outputs" / f"{re.sub(r'[^a-z0-9]+', '-', command.lower())}.md"


def printed_by(*command: str) -> str:
    return subprocess.run(command, cwd=HERE.parent, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def measure(command: str) -> None:
    if printed_by("git", "status", "--porcelain", "curbside"):
        sys.exit("Commit the source first, so that the figures are of a commit.")
    commit = printed_by("git", "log", "-1", "--format=%h", "--", "curbside")
    name, *arguments = command.split()
    output = re.sub(r"\n{3,}", "\n\n", printed_by(sys.executable, "-m", f"benchmarks.{name}", *arguments))
    stored(command).write_text(f"{commit}\n{output}\n", encoding="utf-8")


def read(run: dict[str, Any]) -> tuple[str, str]:
    commit, _, output = stored(run["command"]).read_text(encoding="utf-8").partition("\n")
    return commit, output.strip()


def page() -> str:
    if missing := [run["command"] for run in RUNS if not stored(run["command"]).exists()]:
        sys.exit(f"These have no stored output yet: {', '.join(missing)}")
    commits = {run["command"]: read(run)[0] for run in RUNS if not run.get("costly")}
    if len(set(commits.values())) > 1:
        sys.exit(f"The outputs are of different commits, so measure the older ones again: {commits}")
    parts = ["# Results", LAYOUT["opening"].strip().format(commit=next(iter(commits.values())))]
    for section in LAYOUT["sections"]:
        parts.append(f"## {section['title']}")
        for run in section["runs"]:
            commit, output = read(run)
            source = f"`{run['command']}`" + (f", at commit {commit}," if run.get("costly") else "")
            parts += [f"{source} {run['method'].strip()}", output]
    return "\n\n".join(parts) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", help="as they stand in page.toml")
    parser.add_argument("--all", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.commands) - {run["command"] for run in RUNS}:
        parser.error(f"page.toml does not list {', '.join(sorted(unknown))}")
    for run in RUNS:
        if run["command"] in given.commands or (given.all and not run.get("costly")):
            measure(run["command"])
    PAGE.write_text(page(), encoding="utf-8")


if __name__ == "__main__":
    main()
