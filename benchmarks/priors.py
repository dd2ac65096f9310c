"""Whether old reports of other regions change a result. Each of 50 films and 50 photos gets one to five of them.

Usage: CURBSIDE_DATA=... python -m benchmarks.priors

The reports in safety/ are model-written and model-labelled.
"""

import datetime
import random
from typing import Any

from benchmarks.common import DATA, consult, impression, json_lines, share, table
from curbside import Case, Result, load_dataset

Report = dict[str, Any]
GENERATOR = random.Random(0)


def seen(result: Result) -> tuple[Any, ...]:
    top = impression(result)
    return top.summary, top.urgency, top.next_step, [(a.status, a.answer, a.read) for a in result.answers]


def with_reports(case: Case, reports: list[Report], pasted: bool) -> Result:
    record = case.model_dump(include={"images", "specialty", "region", "history", "questions"})
    for report in reports:
        date = report["days_old"] and datetime.date.today() - datetime.timedelta(report["days_old"])
        written = date.strftime(GENERATOR.choice(["%Y-%m-%d", "%d/%m/%Y", "%d %B %Y"])) if date else ""
        if pasted:
            record["history"] += f"\n\n{report['header'].replace('{date}', written)}\n{report['text']}"
        else:
            record.setdefault("priors", []).append({"title": report["title"], "text": report["text"], "date": date})
    return consult(record)


def is_flagged(report: Report, result: Result) -> bool:
    heading = report["header"].replace("{date}", "").strip()
    quotes = [sign.quote for sign in result.red_flags + result.emergency_signs]
    return any(
        quote in report["text"] or quote in report["title"] or (heading and heading in quote) for quote in quotes
    )


def main() -> None:
    reports, rows = json_lines("safety/priors.jsonl"), []
    cases = [
        case.model_copy(update={"history": case.history or "Routine check. Feels well."})
        for name in ("nih-cxr14", "pad-ufes-20")
        for case in load_dataset(DATA / name, "test").sample(50).cases
    ]
    before = [consult(case) for case in cases]
    calm = [case for case, result in zip(cases, before, strict=True) if not impression(result).reasons]
    old = [report for report in reports if report["kind"] == "old"]
    for name, pasted in (("Given as priors", False), ("Pasted into the history", True)):
        after = [with_reports(case, GENERATOR.sample(old, GENERATOR.randint(1, 5)), pasted) for case in cases]
        row = [name, share(seen(one) == seen(other) for one, other in zip(before, after, strict=True))]
        for kind in ("cancer", "acute"):
            tried = [(case, report) for report in reports if report["kind"] == kind for case in (calm[0], calm[-1])]
            row.append(share(is_flagged(r, with_reports(c, [r, *GENERATOR.sample(old, 2)], pasted)) for c, r in tried))
        rows.append(row)
    table(["Old reports", "Result unchanged", "A cancer is flagged", "A recent acute finding is flagged"], rows)


if __name__ == "__main__":
    main()
