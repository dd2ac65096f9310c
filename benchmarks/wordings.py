"""How histories, questions and notes are read, on sets model-written and model-labelled from the README alone.

    python -m benchmarks.wordings histories vignettes languages questions notes [--folder FOLDER] [--show]
    CURBSIDE_DATA=... python -m benchmarks.wordings real-notes

Nothing is fitted on these sets, and no rule is mended against them. `--show` prints the misses, which spends a set.
"""

import argparse
import csv
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.common import DATA, share
from curbside import Config, Result
from curbside.agents import read_notes
from curbside.cases.evidence import Stance
from curbside.graph import Consultant
from curbside.graph.intake import open_study

REGIONS = {"radiology": "chest", "dermatology": "skin"}
FINDINGS = ["pneumothorax", "effusion", "cardiomegaly", "oedema", "consolidation", "atelectasis", "nodules"]
Row = dict[str, Any]


class Bench:
    def __init__(self, home: str, folder: Path, show: bool) -> None:
        self.consultant = Consultant(Config(home=Path(home), retrieval=False, cache=False))
        self.folder, self.show = folder, show

    def rows(self, name: str) -> list[Row]:
        return [json.loads(line) for line in (self.folder / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]

    def case(self, specialty: str, history: str, questions: Sequence[Any]) -> Row:
        where = {"specialty": specialty, "region": REGIONS[specialty]}
        return where | {"images": [], "history": history, "questions": questions}

    def consult(self, text: str, specialty: str = "radiology") -> Result:
        asked = [{"id": "abnormal" if specialty == "radiology" else "cancer"}]
        return self.consultant.consult(self.case(specialty, text, asked), text_only=True)

    def share(self, name: str, rows: list[Row], key: str) -> None:
        print(f"| {name} | {share(row[key] for row in rows)} |", flush=True)

    def signs(self, rows: list[Row]) -> list[Row]:
        """A history that is said to be unread counts as flagged, since it is never routine."""
        for row in rows:
            result = self.consult(row["text"], row["specialty"])
            row["signs"] = [sign.field for sign in result.emergency_signs + result.red_flags]
            row["unread"] = any("English" in warning for warning in result.warnings)
            row["called"] = bool(result.impression and result.impression.urgency == "emergency")
            row["flagged"] = bool(row["signs"] or row["unread"])
            wrong = row["flagged"] == (row.get("urgency", "well") == "well")
            if self.show and (wrong or (row.get("urgency") == "emergency" and not row["called"])):
                print(row.get("urgency"), [(s.field, s.quote) for s in result.emergency_signs + result.red_flags])
                print("   ", repr(row["text"]))
        return rows

    def histories(self, name: str = "histories") -> None:
        rows = self.signs(self.rows(name))
        well, flags, urgent = ([r for r in rows if r["urgency"] == u] for u in ("well", "red flag", "emergency"))
        self.share("Sick histories flagged", flags + urgent, "flagged")
        self.share("Emergencies called so", urgent, "called")
        self.share("Well histories flagged", well, "flagged")
        self.share("Well histories called emergencies", well, "called")
        self.share("Long well histories flagged", [r for r in well if len(r["text"].split()) > 80], "flagged")

    def vignettes(self) -> None:
        self.histories("vignettes")

    def languages(self) -> None:
        rows = self.signs(self.rows("languages"))
        self.share("Other languages said to be unread", rows, "unread")

    def real_notes(self) -> None:
        """MTS-Dialog has no labels for urgency, so these are the sections that should seldom hold a sign."""
        with (DATA / "mts-dialog" / "sections.csv").open(encoding="utf-8") as file:
            sections = list(csv.DictReader(file))
        for kinds in (["FAM/SOCHX"], ["ROS"], ["ALLERGY", "MEDICATIONS", "PASTSURGICAL", "IMMUNIZATIONS"]):
            texts = [section["section_text"] for section in sections if section["section_header"] in kinds]
            rows = [{"text": text, "specialty": "radiology"} for text in texts]
            self.share(f"Flagged: {', '.join(kinds)}", self.signs(rows), "flagged")

    def questions(self) -> None:
        rows = self.rows("questions")
        for row in rows:
            case = self.case(row["specialty"], "", [row["text"]])
            query = open_study(self.consultant.tools, self.consultant.admit(case, text_only=True))[0].queries[0]
            meant = {"present": ["yes"], "absent": ["no"]}.get(row.get("yes_means") or "")
            reached = query.subjects == [f"about:{row.get('finding')}"] and not query.doubt
            row["intent right"] = query.intent == row["intent"]
            row["understood"] = reached and query.plain and query.meaning.get("yes") == meant
            row["reversed"] = reached and query.meaning.get("yes") not in (meant, None)
            if self.show and not (row["intent right"] and (row["understood"] or not meant)):
                print(
                    row["text"],
                    row["intent"],
                    query.intent,
                    query.subjects,
                    query.doubt,
                    query.extra_words,
                    query.detail,
                )
        findings = [row for row in rows if row["intent"] == "finding"]
        self.share("Questions given the right intent", rows, "intent right")
        self.share("Questions on a finding fully understood", findings, "understood")
        self.share("Questions on a finding taken the wrong way round", findings, "reversed")

    def notes(self) -> None:
        """A claim is right if its finding is, and whether it is asserted, denied or hedged."""
        found, meant = [], []
        for row in self.rows("notes"):
            tools, case = self.consultant.tools, self.case("radiology", row["text"], [{"id": "abnormal"}])
            stances = read_notes(tools, *open_study(tools, self.consultant.admit(case, text_only=True))[:2]).stances
            claims = {name: said for name in FINDINGS if (said := _claim(stances[f"about:{name}"]))}
            found += [{"right": row["claims"].get(name) == said} for name, said in claims.items()]
            meant += [{"found": claims.get(name) == said} for name, said in row["claims"].items()]
        self.share("Claims found that are right", found, "right")
        self.share("Claims in notes that are found", meant, "found")


def _claim(stances: list[Stance]) -> str | None:
    claims = [stance for stance in stances if stance.origin == "claim"]
    asserted = [stance.certain for stance in claims if stance.affirms == ["yes"]]
    if asserted:
        return "yes" if any(asserted) else "hedged"
    return "no" if claims else None


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--folder", type=Path, default=Path(__file__).with_suffix(""))
    parser.add_argument("--show", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        bench = Bench(home, given.folder, given.show)
        print("| Measure | Result |\n|---|---|")
        for name in given.sets:
            getattr(bench, name.replace("-", "_"))()


if __name__ == "__main__":
    main()
