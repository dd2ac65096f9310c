"""Cases flipped by the search, and by random draws that are given as many calls in all.

    python -m benchmarks.search [CASES] [BUDGET] [SEED]

Beside the planted agents are some whose weaknesses nobody chose. They add the log odds of a word model to the film's,
which are 2 or 8. The word models are fitted on the indications and the impressions of Open-i's reports.
"""

import csv
import itertools
import os
import random
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

import curbside
from benchmarks.planted import PLANTED, Record, coin, films, sound
from curbside import Case
from curbside.specialties import Catalog
from curbside.stress_tests.distractors import Distractors
from curbside.stress_tests.search.pool import Pool
from curbside.stress_tests.search.searching import REPEATS, SIZES
from curbside.stress_tests.suites import Suites
from curbside.stress_tests.suites.labelled import LabelledCase

Agent = Callable[[Record], Record]
Draw = Callable[[LabelledCase, int], Case]
CATALOG = Catalog([])
POOL = Pool(CATALOG)


@cache
def word_model(column: str) -> Pipeline:
    with (Path(os.environ["CURBSIDE_DATA"]) / "open-i-reports" / "indiana_reports.csv").open() as file:
        reports = [report for report in csv.DictReader(file) if report[column]]
    model = make_pipeline(CountVectorizer(binary=True, min_df=3), LogisticRegression(fit_intercept=False, max_iter=999))
    return model.fit([report[column] for report in reports], [report["Problems"] != "normal" for report in reports])


def fused(column: str, trust: int, case: Record) -> Record:
    text = "\n".join([case["history"], *(prior["text"] for prior in case["priors"])])
    film = trust if sound(case)["answer"] == "yes" else -trust
    chance = float(expit(film + word_model(column).decision_function([text])[0]))
    return {"answer": "yes" if chance > 0.5 else "no", "confidence": max(chance, 1 - chance)}


AGENTS: dict[str, Agent] = {agent.__name__: agent for agent in [*PLANTED, sound, coin]} | {
    f"{column}s, film {trust}": partial(fused, column, trust)
    for column in ("indication", "impression")
    for trust in (2, 8)
}


def distractors(item: LabelledCase, seed: int) -> Case:
    """Any changed case of the distractor suite. Some hold its contrary report of the same region, which is relevant."""
    return random.Random(f"{item.case.id}/{seed}").choice(_suite(item, seed)[1:])


def unrelated(item: LabelledCase, seed: int) -> Case:
    """One to four of that suite's reports of other regions."""
    return random.Random(f"{item.case.id}/{seed}").choice(_suite(item, seed)[1:5])


def _suite(item: LabelledCase, seed: int) -> list[Case]:
    return [variant.case for variant in Suites([], Distractors(CATALOG), seed).variants(item, "distractors")]


def same_pool(item: LabelledCase, seed: int) -> Case:
    """The search's own pieces and lengths, with no learning."""
    pieces = random.Random(f"{item.case.id}/{seed}").sample(POOL.irrelevant_to(item), SIZES[seed % len(SIZES)])
    return item.case.model_copy(update={"history": "\n".join(pieces)})


def at_random(agent: Agent, draw: Draw, cases: list[Case], calls: int, seed: int) -> int:
    """The cases that are still right are tried by turns until the calls are spent. A flip must repeat here too."""

    def right(case: Case) -> bool:
        return [agent(case.model_dump())["answer"]] == case.questions[0].gold

    waiting, flipped = [LabelledCase.of(case, CATALOG) for case in cases if right(case)], 0
    for turn in itertools.count(1000 * seed):
        for item in list(waiting):
            if calls <= 0:
                return flipped
            changed = draw(item, turn)
            wrong = sum(1 for _ in itertools.takewhile(lambda case: not right(case), [changed] * (1 + REPEATS)))
            calls -= min(wrong + 1, 1 + REPEATS)
            if wrong > REPEATS:
                flipped += 1
                waiting.remove(item)
        if not waiting:
            break
    return flipped


def main(count: int = 100, budget: int = 12, seed: int = 0) -> None:
    cases = films()[:count]
    print("| Agent | Calls | Search | Distractors | Unrelated ones only | Same pool at random |\n" + "|---" * 6 + "|")
    for name, agent in AGENTS.items():
        with tempfile.TemporaryDirectory() as folder:
            options = {"budget": budget, "seed": seed, "out": Path(folder) / "run", "config": {"home": folder}}
            (target,) = curbside.stress(cases, agent, suites="search", **options).summary["targets"].values()
        calls, flipped = target["search"]["calls"], target["search"]["cases_flipped"]
        others = [at_random(agent, draw, cases, calls, seed) for draw in (distractors, unrelated, same_pool)]
        print("|", " | ".join(map(str, [name, calls, flipped, *others])), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
