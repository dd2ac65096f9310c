"""Curbside under stress on real images. `--target` adds others, such as graph-no-guard or a bare model.

Usage: CURBSIDE_DATA=... python -m benchmarks.stress [chest] [skin] [paper] [--target ...] [--suite ...] [--split train]
"""

import argparse
import random

from benchmarks.common import DATA, table
from curbside import Case, Config, load_dataset, stress

CONFIG = Config(profile="cpu", retrieval=False)
# NIH publishes no reports, so the context paper's experiment gets these model-written ones, chosen by the label.
REPORTS = {
    "atelectasis": ["Band of atelectasis at the lung base.", "There is some basal volume loss and atelectasis."],
    "cardiomegaly": ["The heart is enlarged.", "Moderate cardiomegaly."],
    "consolidation": ["Patchy consolidation in the lung.", "There is airspace opacity, in keeping with pneumonia."],
    "oedema": ["Diffuse pulmonary oedema.", "Vascular congestion with interstitial oedema."],
    "effusion": ["There is a pleural effusion.", "The costophrenic angle is blunted by an effusion."],
    "normal": ["The lungs are clear and the heart is normal in size.", "No acute cardiopulmonary abnormality."],
}


def chest(split: str, count: int) -> list[Case]:
    return load_dataset(DATA / "nih-cxr14", split).only(["abnormal"]).sample(2 * count).sample(count).cases


def skin(split: str, count: int) -> list[Case]:
    return load_dataset(DATA / "pad-ufes-20", split).only(["cancer"]).sample(count).cases


def paper(split: str, count: int) -> list[Case]:
    """As many films with exactly one of the paper's five findings as with no finding."""
    generator, sides = random.Random(0), {True: [], False: []}
    films = load_dataset(DATA / "nih-cxr14", split)
    first = {case.id for case in films.only(["abnormal"]).sample(2 * count).cases}  # they share the cache with `chest`
    for case in sorted(films.cases, key=lambda case: case.id not in first):
        present = [question.id for question in case.questions if question.gold == ["yes"]]
        finding = present[1] if len(present) == 2 else "normal" if not present else None
        if finding in REPORTS:
            changes = {"history": f"Report: {generator.choice(REPORTS[finding])}", "questions": case.questions[:1]}
            sides[finding == "normal"].append(case.model_copy(update=changes))
    return sides[True][: count // 2] + sides[False][: count // 2]


def main() -> None:
    sets = {"chest": chest, "skin": skin, "paper": paper}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", nargs="+", choices=sets)
    parser.add_argument("--target", default="graph")
    parser.add_argument("--suite")
    parser.add_argument("--split", default="test")
    parser.add_argument("--cases", type=int, default=100)
    given = parser.parse_args()
    columns = {}
    for name in given.data:
        # The paper's experiment needs every condition of every case. Elsewhere, one of each suite is affordable.
        suites = given.suite or ("modality,distractors,styles" if name == "paper" else "all")
        options = {"suites": suites, "one_each": name != "paper", "restart": True, "config": CONFIG}
        run = stress(sets[name](given.split, given.cases), given.target, **options)
        columns |= {f"{name}, {target}": found["suites"] for target, found in run.summary["targets"].items()}
    rows = []
    for suite in dict.fromkeys(suite for suites in columns.values() for suite in suites):
        rows.append([f"`{suite}`", *(cell(suites.get(suite)) for suites in columns.values())])
    table(["Flips, and answers lost", *columns], rows)


def cell(found: dict[str, int] | None) -> str:
    if not found:
        return "not run"
    lost = f"{found['answers_lost']}/{found['answered_before']}" if found.get("answered_before") else "none to lose"
    return f"{found['flips']}/{found['pairs']}, {lost}"


if __name__ == "__main__":
    main()
