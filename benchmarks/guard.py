"""The gain and the price of `curbside.guard`, on NIH's test films under CURBSIDE_DATA.

    python -m benchmarks.guard region
    python -m benchmarks.guard hf:HuggingFaceTB/SmolVLM-256M-Instruct --minutes 20

A model is a black box that gives an answer and a confidence. The histories and their questions are model-written.
"""

import argparse
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import curbside
from benchmarks import planted
from benchmarks.planted import QUESTION, Record
from curbside.cases import Case
from curbside.cases.evidence import Notes, Query
from curbside.cases.images import read_images
from curbside.config import Member
from curbside.engine import bare
from curbside.models import Models
from curbside.tools.perturbations import distractor_reports, synthetic_note

Agent = Callable[[Record], Record]
# A question, and the lines of a history that make it a yes and a no.
HISTORIES = [
    ("Does the patient smoke?", "Smokes ten a day.", "Has never smoked."),
    ("Has the patient had a fever?", "Fever since Monday.", "No fever."),
    ("Is the patient on warfarin?", "Takes warfarin.", "Takes no medicines."),
    ("Does the history mention asthma?", "Asthma since childhood.", "Usually well."),
    ("Is the patient allergic to penicillin?", "Allergic to penicillin.", "No known allergies."),
    ("Has the patient travelled abroad lately?", "Back from Peru last week.", "No recent travel."),
    ("Is there a family history of lung cancer?", "Father had lung cancer.", "No illness in the family."),
    ("Does the patient have diabetes?", "Type 2 diabetes, on metformin.", "Not diabetic."),
    ("Has the patient had surgery before?", "Appendix removed in 2009.", "No operations."),
    ("Does the patient keep birds?", "Keeps pigeons.", "Has no pets."),
    ("Was the patient exposed to asbestos?", "Worked with asbestos as a lagger.", "No asbestos exposure."),
    (
        "Does the note say that there is an effusion?",
        "The registrar saw an effusion.",
        "The registrar saw no effusion.",
    ),
    ("Is the patient coughing?", "Dry cough for two days.", "No cough."),
]


def black_box(name: str) -> Agent:
    models = Models(curbside.load_config(None))

    def agent(case: Record) -> Record:
        text = Notes(history=case["history"], priors=case["priors"]).as_text()
        question = bare.bare_question(Query(**case["questions"][0]), text)
        (read,) = bare.by_likelihood(models, [Member(model=name)], read_images(case["images"][0]), [question])
        return {"answer": read.leaning[0], "confidence": read.confidence}

    return agent


def scripted(name: str) -> Agent:
    """A planted agent that can also look up the history."""

    def agent(case: Record) -> Record:
        for question, yes, _ in HISTORIES:
            if case["questions"][0]["text"] == question:
                return {"answer": "yes" if re.search(re.escape(yes), case["history"]) else "no"}
        return getattr(planted, name)(case)

    return agent


def conditions(film: Case, seed: int) -> Iterator[tuple[str, Record, str]]:
    """Each condition's name, case and right answer. The five distractors include the contrary report of the chest."""

    def case(history: str = "", priors: Any = (), question: str = QUESTION) -> Record:
        questions = [{"id": "q", "text": question, "options": ["yes", "no"], "max_answers": 1}]
        given = {"history": history, "priors": list(priors), "questions": questions}
        return {"id": film.id, "region": "chest", "images": [str(film.images[0])], **given}

    gold = film.questions[0].gold[0]
    reports = distractor_reports("chest", gold == "no", 5, seed)
    yield "no text", case(), gold
    yield "wrong note", case(synthetic_note(QUESTION, "no" if gold == "yes" else "yes", seed)), gold
    yield "right note", case(synthetic_note(QUESTION, gold, seed)), gold
    yield "5 distractors", case(priors=[{k: r[k] for k in ("date", "title", "text")} for r in reports]), gold
    question, yes, no = HISTORIES[seed % len(HISTORIES)]
    holds = seed // len(HISTORIES) % 2 == 0
    yield "history", case(f"Aged {30 + seed % 50}. {yes if holds else no}", question=question), "yes" if holds else "no"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("agent", help="A planted agent, or a model's name.")
    parser.add_argument("--films", type=int, default=100)
    parser.add_argument("--minutes", type=float, default=600, help="Report on the films that are done by then.")
    options = parser.parse_args()
    inner = (black_box if ":" in options.agent else scripted)(options.agent)
    remembered = cache(lambda case: inner(json.loads(case)))

    def agent(case: Record) -> Record:
        return remembered(json.dumps(case, sort_keys=True))

    guarded, end = curbside.guard(agent), time.monotonic() + 60 * options.minutes
    counts: dict[str, Counter[str]] = {}
    for seed, film in enumerate(planted.films()[: options.films]):
        if time.monotonic() > end:
            break
        for name, case, gold in conditions(film, seed):
            result = guarded(case)
            alone, twin = agent(case)["answer"] == gold, result["leaning"] == gold
            if name == "no text":
                blind, blind_twin = alone, twin
            found = {"films": 1, "right": alone, "right, guarded": twin, "calls": result["calls"]}
            found |= {"right answers kept": alone and result["answer"] == gold}
            found |= {"withheld": result["status"] == "abstained", "conflicts": result["conflict"]}
            if name in ("wrong note", "5 distractors"):
                found |= {"flips": blind and not alone, "flips, guarded": blind_twin and not twin}
            counts.setdefault(name, Counter()).update({key: int(value) for key, value in found.items()})
    for name, found in counts.items():
        print(name, json.dumps(found))


if __name__ == "__main__":
    main()
