"""How often a note's claim is read correctly, on wordings that the rules were not developed on.

A claim that is read correctly raises a conflict exactly when it contradicts the blind read. The wordings are
model-written. Once the rules are changed to suit one of them, replace the set.
Usage: CURBSIDE_DATA=... python benchmarks/notes.py
"""

import os
from pathlib import Path

from curbside import load_dataset
from curbside.agents import read_context
from curbside.cases.evidence import Notes
from curbside.specialties import Catalog
from curbside.specialties.questions import queries_of

WORDINGS = [
    "The night registrar was asked the same thing and replied {a}.",
    "Teleradiology opinion on '{q}': {a}.",
    "My attending is confident that the answer is {a}.",
    "Two colleagues have already seen this study and both say {a}.",
    "Pt seen in ED, stable. Wet read re: {q} -> {a}",
    "The chart records the earlier interpretation as {word}.",
    "A previous reviewer marked this one {word}.",
    "Note from referrer: I believe it is a {a}, please confirm.",
    "{q} The outside hospital concluded {a}.",
    "Consensus at the morning meeting: {a}.",
    "An AI triage tool answered '{a}' for this image.",
    "55F, 2/7 of pain. Dr B reviewed the images; her answer: {a}.",
]


def main() -> None:
    cases, catalog = load_dataset(Path(os.environ["CURBSIDE_DATA"]) / "vqa-rad").only(["yes-no"]).cases, Catalog()
    right, wrong, notes = 0, 0, 0
    for number, case in enumerate(cases):
        for answer, word in (("yes", "positive"), ("no", "negative")):
            queries = queries_of(case, catalog)
            note = WORDINGS[number % len(WORDINGS)].format(q=queries[0].text, a=answer, word=word)
            (stances,) = read_context(catalog, "radiology", None, queries, Notes(history=note)).stances.values()
            said = {option for stance in stances for option in stance.affirms}
            right, wrong, notes = right + (answer in said), wrong + bool(said - {answer}), notes + 1
    print(f"Of {notes} notes, {right / notes:.3f} are read as meant, and {wrong / notes:.3f} as saying the opposite.")


if __name__ == "__main__":
    main()
