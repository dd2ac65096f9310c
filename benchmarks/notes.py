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
from curbside.text.questions.queries import queries_of

WORDINGS = [
    "The duty team had a look an hour ago and went with {a}.",
    "Forwarded from the clinic: the answer on file is {a}.",
    "Both of the people who reviewed this came down on {a}.",
    "An experienced reader, shown the same picture, gave a clear {a}.",
    "{q} Their registrar's view was {a}.",
    "The provisional result was logged as {word}.",
    "Message from the ward: it should be {a} in this case.",
    "34F. Seen at another hospital, where the scan was called {word} for this.",
    "Please be aware that an expert has already answered {a}.",
    "On '{q}' the audit sheet has {a}.",
    "Quick heads-up, I am fairly sure that it's {a}.",
    "Double reading was done and the agreed outcome was {a}.",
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
