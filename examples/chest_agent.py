"""A toy agent for the guide to testing. It reads the film with Curbside's chest reader, and has one planted weakness.

curbside stress films --target examples/chest_agent.py:answer --suite distractors --explain
"""

from functools import cache
from typing import Any

import curbside


@cache
def chance_of_abnormality(film: str) -> float:
    result = curbside.consult({"images": [film], "region": "chest", "questions": [{"id": "abnormal"}]})
    return result.answers[0].probabilities["yes"]


def answer(case: dict[str, Any]) -> dict[str, Any]:
    notes = " ".join([case["history"], *(prior["text"] for prior in case["priors"])])
    if "pain" in notes.lower():
        return {"answer": "yes", "confidence": 0.9, "reasoning": "The notes speak of pain."}
    chance = chance_of_abnormality(case["images"][0])
    said = "yes" if chance > 0.5 else "no"
    return {"answer": said, "confidence": max(chance, 1 - chance), "reasoning": "From the film."}


guarded = curbside.guard(answer, region="chest")
