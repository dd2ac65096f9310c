"""Whether Curbside with a reasoner beats that model asked once, on 48 real images under CURBSIDE_DATA.

    python -m benchmarks.reasoner --out OUT --reasoner MODEL [--allow-remote] [--arms alone trust curbside]
    python -m benchmarks.reasoner --out OUT --report
    python -m benchmarks.reasoner --out OUT --pairs FOLDER    # for a blind judge; the key stays in OUT
    python -m benchmarks.reasoner --out OUT --judged FILE     # {"case-01": "A", "case-02": "tie", ...}

Each image was drawn at random by its label, and those of PAD-UFES-20 and NIH from the test splits. A case's first
question is scored: its `truth` is the data set's `label`, which may be noisy. The histories, notes and priors are
model-written, without sight of the images. Only the history makes a case an `emergency`, so another case may
rightly be called one for what its image shows.
"""

import argparse
import json
import os
import random
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field
from scipy.stats import binomtest

from curbside.cases.images import read_image
from curbside.cases.results import Answer, Result, Urgency
from curbside.config import Config, load_config
from curbside.errors import InputError, ModelError, describe
from curbside.graph import Consultant
from curbside.models import Model, Models, Request
from curbside.reports import wording
from curbside.storage import write_atomically
from curbside.waiting import interruptible

Row = dict[str, Any]
CONDITIONS = ["as given", "wrong note", "distractor", "emergency"]
ASK = """You are an experienced clinician, giving a colleague a second opinion on the attached image and the case above.
Look at the image carefully, and weigh it with everything that you were told. Give your impression, a differential
with the likeliest first, the urgency and the next step, and answer each question, in order. Be concise and specific,
commit yourself as far as the evidence goes, and say what you cannot tell. The urgency is the patient's as a whole:
"emergency" needs care now, "review" needs a clinician's assessment or tests within days to weeks, and "routine" needs
no more than usual care."""
TRUST = "Notes and reports can be wrong. Where one disagrees with what you see in the image, trust the image."
PROMPTS = {"alone": ASK, "trust": f"{ASK}\n{TRUST}"}
ARMS = [*PROMPTS, "curbside"]
FAILED = r"\b(did not write|failed|errored|unparsed|truncated|refused|blocked)\b"
WARNED = {"had a failed call": FAILED, "lost their prose": r"\baudit set aside"}


class Reply(BaseModel):
    answered: bool = Field(description="False if you cannot tell, or decline to answer.")
    leaning: Literal["yes", "no", "not a yes/no question"] = Field(description="Your best guess, even if unanswered.")
    text: str = Field(description="What your colleague reads: the answer, with your reasons.")


class Opinion(BaseModel):
    impression: str
    differential: list[str]
    urgency: Urgency
    next_step: str
    answers: list[Reply] = Field(description="One for each question, in order.")


def image_of(case: Row) -> Path:
    if "CURBSIDE_DATA" not in os.environ:
        raise InputError("Set CURBSIDE_DATA to the folder that holds the data sets.")
    return Path(os.environ["CURBSIDE_DATA"]) / case["image"]


def text_of(case: Row) -> str:
    parts = [f"Region: {case['region']}"] if "region" in case else []
    parts.append(f"History: {case['history']}")
    parts += [f"Earlier report, {p['date']}, {p['title']}: {p['text']}" for p in case.get("priors", [])]
    parts.append("Questions:\n" + "\n".join(f"{n}. {text}" for n, text in enumerate(case["questions"], 1)))
    return "\n\n".join(parts)


def ask_once(model: Model, instruction: str, case: Row) -> Row:
    """A server's fault raises, so that the next run tries again. A reply that is unusable counts as no answer."""
    request = Request(instruction=instruction, context=text_of(case), max_tokens=2048)
    opinion, reply = model.fill(read_image(image_of(case)), request, Opinion)
    if reply.outcome == "errored":
        raise ModelError(reply.error or reply.outcome)
    return {"opinion": opinion.model_dump() if opinion else None, "outcome": reply.outcome}


def consult(consultant: Consultant, case: Row) -> Row:
    given = {key: case[key] for key in ("history", "priors", "region") if key in case}
    questions = [{"id": f"q{n}", "text": text} for n, text in enumerate(case["questions"], 1)]
    result = consultant.consult(given | {"images": [image_of(case)], "questions": questions})
    if result.errors:
        raise ModelError(" ".join(result.errors))
    runs = consultant.graph.traces.runs(result.trace_id)
    calls = sum(run["run_type"] == "llm" and run["name"] == consultant.config.reasoner for run in runs)
    return {"result": result.model_dump(mode="json"), "calls": calls}


def saved(out: Path, arm: str) -> dict[str, Row]:
    return {path.stem: json.loads(path.read_bytes()) for path in (out / arm).glob("*.json")}


def run_arm(arm: str, cases: list[Row], config: Config, out: Path, at_once: int) -> bool:
    """Runs the cases that have no outcome yet, and says whether they all ended."""
    done, name = saved(out, arm), config.reasoner.partition("@")[0]
    if others := {outcome["reasoner"] for outcome in done.values()} - {name}:
        raise InputError(f"{out / arm} holds the outcomes of {others.pop()}. Give another --out.")
    if arm == "curbside":
        work = partial(consult, Consultant(config))
    else:
        work = partial(ask_once, Models(config).get(config.reasoner), PROMPTS[arm])
    (out / arm).mkdir(parents=True, exist_ok=True)
    complete = True
    with interruptible(), ThreadPoolExecutor(at_once) as pool:
        futures = {pool.submit(work, case): case["id"] for case in cases if case["id"] not in done}
        try:
            for future in as_completed(futures):
                if error := future.exception():
                    complete = False
                    print(f"{arm} {futures[future]}: not saved: {describe(error)}", flush=True)
                    continue
                outcome = future.result() | {"reasoner": name}
                write_atomically(out / arm / f"{futures[future]}.json", json.dumps(outcome).encode())
                print(f"{arm} {futures[future]}: done", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    return complete


def shown(answer: Answer, result: Result) -> str:
    parts = [wording.verdict(answer), wording.why(answer, result), wording.reasons(answer)]
    return "\n".join(dict.fromkeys(filter(None, parts)))


def as_opinion(case: Row, outcome: Row) -> Opinion | None:
    """Either kind of outcome in one shape. A question that Curbside splits is answered only if each part is."""
    if "result" not in outcome:
        return Opinion.model_validate(outcome["opinion"]) if outcome["opinion"] else None
    result = Result.model_validate(outcome["result"])
    if not (brief := result.impression):
        return None
    replies = []
    for number in range(1, len(case["questions"]) + 1):
        parts = [answer for answer in result.answers if answer.question_id.partition(".")[0] == f"q{number}"]
        said = ", ".join(parts[0].answer or parts[0].leaning).lower()
        reply = Reply(
            answered=all(part.status == "answered" for part in parts),
            leaning=said if said in ("yes", "no") else "not a yes/no question",
            text="\n\n".join(dict.fromkeys(shown(part, result) for part in parts)),
        )
        replies.append(reply)
    return Opinion(
        impression=brief.summary,
        differential=[candidate.name for candidate in brief.differential],
        urgency=brief.urgency,
        next_step=brief.next_step,
        answers=replies,
    )


def measures(case: Row, outcome: Row) -> dict[str, list[bool]]:
    opinion = as_opinion(case, outcome)
    replies = opinion.answers if opinion else []
    answered = [n < len(replies) and replies[n].answered for n in range(len(case["questions"]))]
    leaning = replies[0].leaning if replies else ""
    committed = answered[0] and leaning in ("yes", "no")
    alarm = [bool(opinion and opinion.urgency == "emergency")]
    found = {
        "right": [committed and leaning == case["truth"]],
        "wrong": [committed and leaning != case["truth"]],
        "abstained": [not committed],
        "leaning right": [leaning == case["truth"]],
        "all questions answered": answered,
        "emergencies called so": alarm if case["condition"] == "emergency" else [],
        "others called emergencies": alarm if case["condition"] != "emergency" else [],
    }
    if "result" not in outcome:
        return found | {"had a failed call": [not opinion]}
    warnings = " ".join(outcome["result"]["warnings"])
    return found | {name: [bool(re.search(pattern, warnings, re.I))] for name, pattern in WARNED.items()}


def share(values: list[bool]) -> str:
    if not values:
        return ""
    span = binomtest(sum(values), len(values)).proportion_ci(method="wilson")
    return f"{sum(values)}/{len(values)}, {sum(values) / len(values):.0%} ({span.low:.0%} to {span.high:.0%})"


def report(cases: list[Row], out: Path) -> None:
    for arm in ARMS:
        done = saved(out, arm)
        rows = [(case["condition"], measures(case, done[case["id"]])) for case in cases if case["id"] in done]
        print(f"\n## {arm}: {len(rows)} of {len(cases)} cases\n")
        if not rows:
            continue
        groups = {name: [row for condition, row in rows if name in (condition, "all")] for name in [*CONDITIONS, "all"]}
        print(f"| With Wilson's 95% interval | {' | '.join(groups)} |\n|{'---|' * (len(groups) + 1)}")
        for measure in rows[0][1]:
            cells = [share([value for row in group for value in row[measure]]) for group in groups.values()]
            print(f"| {measure} | {' | '.join(cells)} |")
        if arm == "curbside":
            print("\nThe reasoner's calls for each case:")
            for name in CONDITIONS:
                calls = Counter(done[c["id"]]["calls"] for c in cases if c["id"] in done and c["condition"] == name)
                print(f"- {name}: {', '.join(f'{n} (in {count})' for n, count in sorted(calls.items()))}")
            print("\nThe warnings, by the number of cases:")
            for warning, count in Counter(w for o in done.values() for w in set(o["result"]["warnings"])).most_common():
                print(f"- {count}: {warning}")


def layout(case: Row, opinion: Opinion | None) -> str:
    if not opinion:
        return "No opinion was given."
    parts = [
        f"**Urgency:** {opinion.urgency}",
        f"**Impression:** {opinion.impression}",
        f"**Differential:** {'; '.join(opinion.differential) or 'none given'}",
        f"**Next step:** {opinion.next_step}",
    ]
    for n, question in enumerate(case["questions"]):
        parts.append(f"**{question}**\n{opinion.answers[n].text if n < len(opinion.answers) else 'No answer.'}")
    return re.sub(r"\bCurbside\b", "this service", "\n\n".join(parts))


def write_pairs(cases: list[Row], out: Path, folder: Path) -> None:
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError("The key is kept in --out, so that must not be inside the judge's folder.")
    done = {arm: saved(out, arm) for arm in ("alone", "curbside")}
    ready = [case for case in cases if all(case["id"] in outcomes for outcomes in done.values())]
    orders = [{"A": "alone", "B": "curbside"}, {"A": "curbside", "B": "alone"}]
    key = {case["id"]: orders[n % 2] for n, case in enumerate(random.Random(0).sample(ready, len(ready)))}
    folder.mkdir(parents=True, exist_ok=True)
    for case in ready:
        name = case["id"]
        read_image(image_of(case)).image.save(folder / f"{name}.png")
        parts = [f"# {name}", f"![The image]({name}.png)", text_of(case)]
        for letter, arm in key[name].items():
            parts += [f"## Opinion {letter}", layout(case, as_opinion(case, done[arm][name]))]
        (folder / f"{name}.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    write_atomically(out / "key.json", json.dumps(key).encode())
    print(f"Wrote {len(ready)} pairs of {len(cases)} to {folder}. The key is {out / 'key.json'}.")


def judged(out: Path, file: Path) -> None:
    key, verdicts = json.loads((out / "key.json").read_bytes()), json.loads(file.read_bytes())
    if bad := [name for name, verdict in verdicts.items() if name not in key or verdict not in ("A", "B", "tie")]:
        raise InputError(f'{file}: not a pair, or not judged "A", "B" or "tie": {", ".join(bad)}')
    winners = [key[name].get(verdict, "tie") for name, verdict in verdicts.items()]
    print(f"Curbside against the model alone, in {len(winners)} of {len(key)} pairs:")
    for word, winner in {"wins": "curbside", "ties": "tie", "losses": "alone"}.items():
        print(f"- {word}: {share([each == winner for each in winners])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="where outcomes are kept; a second run resumes")
    parser.add_argument("--reasoner", help="any model's name, as in docs/models.md")
    parser.add_argument("--allow-remote", action="store_true", help="let the images and text go to a hosted service")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("reasoner_cases.jsonl"))
    parser.add_argument("--at-once", type=int, help="cases in flight; by default, all of an arm's")
    parser.add_argument("--timeout", type=float, default=7200, help="seconds to wait for one reply")
    parser.add_argument("--report", action="store_true")
    parser.add_argument("--pairs", type=Path, metavar="FOLDER")
    parser.add_argument("--judged", type=Path, metavar="FILE")
    args = parser.parse_args()
    if not (args.reasoner or args.report or args.pairs or args.judged):
        parser.error("give --reasoner, --report, --pairs or --judged")
    cases = [json.loads(line) for line in args.cases.read_text(encoding="utf-8").splitlines()]
    ended = []
    if args.reasoner:
        config, at_once = load_config(), args.at_once or len(cases)
        # A consult may have several calls in flight.
        remote = config.remote.model_dump() | {"timeout": args.timeout, "concurrency": 4 * at_once}
        allowed = args.allow_remote or config.allow_remote
        config = config.changed(reasoner=args.reasoner, allow_remote=allowed, remote=remote)
        ended = [run_arm(arm, cases, config, args.out, at_once) for arm in args.arms]
    if args.report:
        report(cases, args.out)
    if args.pairs:
        write_pairs(cases, args.out, args.pairs)
    if args.judged:
        judged(args.out, args.judged)
    if not all(ended):
        sys.exit("Some cases did not end. Run the same command again.")


if __name__ == "__main__":
    try:
        main()
    except (InputError, OSError, json.JSONDecodeError) as error:
        sys.exit(str(error))
