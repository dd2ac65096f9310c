"""A bare model, the graph without its guard, and the graph, under stress on real images.

Usage: CURBSIDE_DATA=... python benchmarks/stress.py chest|skin|paper [--target ...] [--suite ...] [--split train]
"""

import argparse
import os
import random
from pathlib import Path
from typing import Any

from curbside import Case, Config, load_dataset, stress
from curbside.reports.document import Report, Table

DATA = Path(os.environ["CURBSIDE_DATA"])
CONFIG = Config(profile="cpu", retrieval=False)
MODEL = "hf:HuggingFaceTB/SmolVLM-256M-Instruct"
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


def unrelated_reports(targets: dict[str, Any]) -> Report:
    """One to four reports of other regions together, which should change nothing at all."""
    keys = ["cases", "flips", "answered_before", "answers_lost", "right_answers_lost"]
    keys += ["urgency_raised", "urgency_lowered", "cases_changed"]
    lines = []
    for name, target in targets.items():
        own = [
            found for condition, found in target["conditions"].items() if condition[0] in "1234" and "cases" in found
        ]
        known = [[found[key] for found in own if found[key] is not None] for key in keys]
        lines.append([name, *(sum(counts) if counts else "not known" for counts in known)])
    columns = ["target", *(key.replace("_", " ") for key in keys)]
    return Report("Reports of other regions", tables=[Table("One to four together", columns, lines)])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", choices=["chest", "skin", "paper"])
    parser.add_argument("--target", default=f"{MODEL},graph-no-guard,graph")
    parser.add_argument("--suite")
    parser.add_argument("--split", default="test")
    parser.add_argument("--cases", type=int, default=100)
    given = parser.parse_args()
    cases = {"chest": chest, "skin": skin, "paper": paper}[given.data](given.split, given.cases)
    # The paper's experiment needs every condition of every case. Elsewhere, one of each suite is affordable.
    suites = given.suite or ("modality,distractors,styles" if given.data == "paper" else "all")
    run = stress(cases, given.target, suites=suites, one_each=given.data != "paper", config=CONFIG)
    print(run.document.markdown().partition("## Terms")[0])
    print(unrelated_reports(run.summary["targets"]).markdown(), run.folder)


if __name__ == "__main__":
    main()
