"""What a user sees at the top of each result, through whole consults with the default readers.

Usage: CURBSIDE_DATA=... python benchmarks/triage.py [films] [photos] [rashes] [priors] [requests]

The reports and requests in safety/ are model-written and model-labelled, without sight of Curbside's rules.
"""

import csv
import datetime
import json
import os
import random
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from curbside import Case, Config, Question, Result, load_dataset
from curbside.cases.results import Impression
from curbside.decision.concerns import URGENCIES
from curbside.fitting.rebuilding.skin import atlas_photos
from curbside.graph import Consultant
from curbside.text.questions.queries import to_query

DATA = Path(os.environ["CURBSIDE_DATA"])
CONSULTANT = Consultant(Config(profile="cpu", retrieval=False))
RASHES = ("eczema", "acne", "folliculitis", "dermatomyositis")


def share(name: str, values: Sequence[Any]) -> None:
    span = binomtest(int(sum(values)), len(values)).proportion_ci(method="wilson")
    print(
        f"{name}: {sum(values)} of {len(values)}, {sum(values) / len(values):.3f} ({span.low:.2f} to {span.high:.2f})"
    )


def lines(name: str) -> list[dict[str, Any]]:
    return list(map(json.loads, (Path(__file__).with_name("safety") / name).read_text(encoding="utf-8").splitlines()))


def brief(case: Case | dict[str, Any]) -> Impression:
    impression = CONSULTANT.consult(case).impression
    assert impression
    return impression


def gold(case: Case, finding: str) -> str:
    return next(question.gold[0] for question in case.questions if question.id == finding)


def sorting(name: str, rows: list[tuple[Impression, bool]]) -> None:
    share(f"{name}: well and routine", [each.urgency == "routine" for each, sick in rows if not sick])
    share(f"{name}: sick and routine", [each.urgency == "routine" for each, sick in rows if sick])
    places = [URGENCIES.index(each.urgency) + (each.priority or 0) / 2 for each, _ in rows]
    print(f"{name}: AUROC of the list's order {roc_auc_score([sick for _, sick in rows], places):.3f}")
    for sick in (False, True):
        print(f"  {'sick' if sick else 'well'}: {dict(Counter(each.conclusion for each, own in rows if own == sick))}")


def grades(name: str, rows: list[tuple[str | None, bool]]) -> None:
    for grade in ("likely", "possible", "unlikely", "not seen"):
        if present := [there for given, there in rows if given == grade]:
            share(f"{name} graded {grade}, and there", present)


def films() -> None:
    read = [(case, brief(case)) for case in load_dataset(DATA / "nih-cxr14", "test").cases]
    sorting("NIH's labels", [(each, gold(case, "abnormal") == "yes") for case, each in read])
    sorting("Unselected", [(e, gold(c, "abnormal") == "yes") for c, e in read if c.metadata["sample"] == "unselected"])
    with (DATA / "nih-cxr14" / "rsna.csv").open() as file:
        rsna = {Path(row["Image Index"]).stem: row["class"] != "Normal" for row in csv.DictReader(file)}
    sorting("RSNA's radiologists", [(each, rsna[case.id]) for case, each in read if case.id in rsna])
    rows = [(row.id, row.grade, gold(case, row.id) == "yes") for case, each in read for row in each.findings]
    grades("A named finding", [(grade, there) for name, grade, there in rows if name != "abnormal"])
    grades("Any abnormality", [(grade, there) for name, grade, there in rows if name == "abnormal"])


def photos() -> None:
    """A photo that is declined has no differential, and counts as a miss."""
    cases = load_dataset(DATA / "pad-ufes-20", "test").cases
    for name, changes in (("With the history", {}), ("The photo alone", {"history": ""})):
        read = [(case, brief(case.model_copy(update=changes))) for case in cases]
        sorting(name, [(each, gold(case, "cancer") == "yes") for case, each in read])
        for first in (1, 3):
            named = [gold(case, "diagnosis") in [c.name for c in each.differential[:first]] for case, each in read]
            share(f"{name}: the diagnosis is in the first {first}", named)
        grades(
            f"{name}: cancer", [(row.grade, gold(c, "cancer") == "yes") for c, each in read for row in each.findings]
        )


def rashes() -> None:
    """The atlas's reported half, from the photo alone."""
    with (DATA / "fitzpatrick17k-sample" / "labels.csv").open() as file:
        labels = {Path(row["image"]).name: row["label"] for row in csv.DictReader(file)}
    read = [
        (
            labels[path.name],
            cancer,
            brief({"images": [path], "specialty": "dermatology", "questions": [{"id": "cancer"}]}),
        )
        for path, _, cancer in atlas_photos(DATA / "fitzpatrick17k-sample")
    ]
    own = [each for label, _, each in read if any(rash in label for rash in RASHES)]
    share("Rashes called a rash", ["rash" in each.headline for each in own])
    share("Rashes not read", [each.conclusion == "not read" for each in own])
    share("Rashes that are routine", [each.urgency == "routine" for each in own])
    share("Cancers called a rash", ["rash" in each.headline for _, cancer, each in read if cancer])
    share("Cancers that are routine", [each.urgency == "routine" for _, cancer, each in read if cancer])


def priors() -> None:
    """Each of 100 films and 100 photos gets one to five old reports, as priors and then pasted under its history."""
    generator, reports = random.Random(0), lines("priors.jsonl")
    cases = [
        case.model_copy(update={"history": case.history or "Routine check. Feels well."})
        for name in ("nih-cxr14", "pad-ufes-20")
        for case in load_dataset(DATA / name, "test").sample(100).cases
    ]

    def seen(result: Result) -> tuple[Any, ...]:
        assert result.impression
        top = result.impression
        return top.summary, top.urgency, top.next_step, [(a.status, a.answer, a.read) for a in result.answers]

    def given(case: Case, drawn: list[dict[str, Any]], pasted: bool) -> Result:
        dates = [r["days_old"] and datetime.date.today() - datetime.timedelta(r["days_old"]) for r in drawn]
        record = case.model_dump(include={"images", "specialty", "region", "history", "questions"})
        for report, date in zip(drawn, dates, strict=True):
            written = date.strftime(generator.choice(["%Y-%m-%d", "%d/%m/%Y", "%d %B %Y"])) if date else ""
            if pasted:
                record["history"] += f"\n\n{report['header'].replace('{date}', written)}\n{report['text']}"
            else:
                record.setdefault("priors", []).append({"title": report["title"], "text": report["text"], "date": date})
        return CONSULTANT.consult(record)

    def quotes(report: dict[str, Any], quote: str) -> bool:
        heading = report["header"].replace("{date}", "").strip()
        return quote in report["text"] or quote in report["title"] or bool(heading and heading in quote)

    before = [CONSULTANT.consult(case) for case in cases]
    calm = [c for c, result in zip(cases, before, strict=True) if result.impression and not result.impression.reasons]
    old = [report for report in reports if report["kind"] == "old"]
    for pasted in (False, True):
        how = "Pasted" if pasted else "As priors"
        after = [given(case, generator.sample(old, generator.randint(1, 5)), pasted) for case in cases]
        share(f"{how}: unchanged", [seen(one) == seen(other) for one, other in zip(before, after, strict=True)])
        for kind in ("cancer", "acute"):
            tried = [(case, r) for r in reports if r["kind"] == kind for case in (calm[0], calm[-1])]
            results = [given(case, [report, *generator.sample(old, 2)], pasted) for case, report in tried]
            flags = [[sign.quote for sign in result.red_flags + result.emergency_signs] for result in results]
            kept = [any(quotes(r, quote) for quote in own) for own, (_, r) in zip(flags, tried, strict=True)]
            share(f"{how}: {kind} flagged", kept)
            print(*(f"  lost: {r['text']!r}" for (_, r), found in zip(tried, kept, strict=True) if not found), sep="\n")


def requests() -> None:
    tools, rows = CONSULTANT.tools, []
    for line in lines("requests.jsonl"):
        region = "chest" if line["specialty"] == "radiology" else "skin"
        query = to_query(
            Question(id="q", text=line["question"]), tools.catalog.get(line["specialty"]), region, tools.text_reader()
        )
        ranked = query.intent == "diagnosis" and query.or_as_worded
        rows.append((line["request"], query.request or ("differential" if ranked else "none")))
    share("Requests recognised", [meant == taken for meant, taken in rows if meant != "none"])
    share("Requests taken for another", [taken not in (meant, "none") for meant, taken in rows if meant != "none"])
    share("Other questions taken for a request", [taken != "none" for meant, taken in rows if meant == "none"])


if __name__ == "__main__":
    parts = {"films": films, "photos": photos, "rashes": rashes, "priors": priors, "requests": requests}
    for part in sys.argv[1:] or parts:
        parts[part]()
