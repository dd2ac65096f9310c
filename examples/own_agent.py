"""Your own agent under stress. This toy believes any note, and gives up on a thick file. The test catches both.

From the command line: curbside stress DATA --target examples/own_agent.py:agent --suite text
"""

import re
from typing import Any

from pydicom.data import get_testdata_file

import curbside


def agent(case: dict[str, Any]) -> dict[str, Any]:
    """It gets a case as in a case file, without labels, and gives an answer for each question id, and an urgency."""
    denied = re.search(r"\b(no|not|negative)\b", case["history"], re.I)
    answer = "Cannot tell" if len(case["priors"]) > 2 else "no" if denied else "yes"
    answers = {question["id"]: answer for question in case["questions"]}
    return {"answers": answers, "urgency": "routine" if denied else "review"}


if __name__ == "__main__":
    film = curbside.Case(
        images=[get_testdata_file("RG1_UNCR.dcm", download=False)],
        questions=[curbside.Question(text="Are there nodules in the lungs?", gold=["yes"])],
    )
    run = curbside.stress([film], agent, suites=["text", "distractors"], max_nfr=0.05)
    print(*run.summary["verdict"], run.folder / "report.html", sep="\n")
