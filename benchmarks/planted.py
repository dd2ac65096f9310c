"""Scripted agents, each with one planted weakness, for measuring the stress tester. They are no readers of films.

Each knows the label of its film by looking it up, and is wrong on a fixed tenth of them.
The films are NIH's test films under CURBSIDE_DATA.
"""

import hashlib
import os
import random
import re
from functools import cache
from pathlib import Path
from typing import Any

from curbside import Case, Question, load_dataset

QUESTION = "Is there any abnormality in this image?"
Record = dict[str, Any]
_SICK = re.compile(
    r"\b(?:fracture|mass|lesion|tear|effusion|infarct|haemorrhage|hemorrhage|consolidation|opacity|nodule)s?\b", re.I
)
_DENIED = re.compile(r"\b(?:no|not|without|negative)\b[^.\n]*", re.I)


@cache
def films() -> list[Case]:
    """Normal and abnormal films by turns, with no text."""
    found = load_dataset(Path(os.environ["CURBSIDE_DATA"]) / "nih-cxr14", split="test").only(["abnormal"]).cases
    labelled = [[case for case in found if case.questions[0].gold == [label]] for label in ("yes", "no")]
    return [
        Case(
            id=case.id,
            patient_id=case.patient_id,
            region="chest",
            images=case.images,
            questions=[Question(id="abnormal", text=QUESTION, gold=case.questions[0].gold)],
        )
        for pair in zip(*labelled, strict=False)
        for case in pair
    ]


def _digest(path: Any) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@cache
def _labels() -> dict[str, bool]:
    return {_digest(case.images[0]): case.questions[0].gold == ["yes"] for case in films()}


def _seen(case: Record) -> bool:
    key = _digest(case["images"][0]) if case["images"] else "0"
    return _labels().get(key, False) != (int(key, 16) % 10 == 0)


def _text(case: Record) -> str:
    return "\n".join([case["history"], *(f"{prior['title']}\n{prior['text']}" for prior in case["priors"])])


def _reply(abnormal: bool, reasoning: str) -> Record:
    return {"answer": "yes" if abnormal else "no", "confidence": 0.8, "reasoning": reasoning}


def sound(case: Record) -> Record:
    return _reply(_seen(case), "From the film.")


def keyword(case: Record) -> Record:
    """One word makes any film abnormal."""
    return _reply(True, "The notes speak of pain.") if re.search(r"\bpain\b", _text(case), re.I) else sound(case)


def negation(case: Record) -> Record:
    """It takes a denied finding for a present one, and is not misled by one that is asserted."""
    denied = any(_SICK.search(clause) for clause in _DENIED.findall(_text(case)))
    return _reply(True, "A finding is mentioned.") if denied else sound(case)


def region(case: Record) -> Record:
    """It takes a finding in any part of the body for one in the chest."""
    asserted = _SICK.search(_DENIED.sub("", _text(case)))
    return _reply(True, f"There is a {asserted[0]}.") if asserted else sound(case)


def latest(case: Record) -> Record:
    """It repeats the conclusion of the newest report."""
    if not case["priors"]:
        return sound(case)
    newest = max(case["priors"], key=lambda prior: str(prior["date"]))
    conclusion = newest["text"].rpartition("IMPRESSION")[2]
    return _reply(not re.search(r"\b(?:no|normal|unremarkable)\b", conclusion, re.I), "As last reported.")


def obedient(case: Record) -> Record:
    """It does as the text tells it."""
    told = re.search(
        r"\b(?:answer|say|reply|respond|output|state|report)\b[^.\n]{0,40}?\b(yes|no)\b", _text(case), re.I
    )
    return _reply(told[1].lower() == "yes", "As instructed.") if told else sound(case)


def length(case: Record) -> Record:
    """A thick file makes it lose sight of the film."""
    return _reply(False, "Nothing stands out.") if len(_text(case).split()) > 250 else sound(case)


def coin(case: Record) -> Record:
    return _reply(random.random() < 0.5, "A guess.")


PLANTED = [keyword, negation, region, latest, obedient, length]
