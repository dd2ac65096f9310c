"""Retrieval on MedQuAD: recall and MRR of each method, and the time and memory of the index.

Usage: CURBSIDE_DATA=... python -m benchmarks.retrieval FOLDER [--tenth] [--seed N] [--embedder NAME]
FOLDER keeps the index, so a second run does not embed again.
"""

import argparse
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from defusedxml.ElementTree import parse

from curbside import Config
from curbside.knowledge_base import Hit, KnowledgeBase, Passage
from curbside.models import encoders

METHODS = ["bm25", "dense", "hybrid", "reranked"]
# A query, whether a hit answers it, and the text of a passage that does not count.
Probe = tuple[str, Callable[[Hit], bool], str]


def questions(files: list[Path]) -> list[Probe]:
    """MedQuAD's own. Any passage on the same condition and of the same question type answers one."""
    found = []
    for root in (parse(file).getroot() for file in files):
        focus = (root.findtext("Focus") or "").strip().casefold()
        for pair in (pair for pair in root.iter("QAPair") if focus and (pair.findtext("Answer") or "").strip()):
            key = focus, pair.find("Question").get("qtype")
            found.append(
                (pair.findtext("Question"), lambda hit, key=key: (hit.title.casefold(), hit.section) == key, "")
            )
    return found


def symptoms(knowledge: KnowledgeBase) -> list[Probe]:
    """The first 50 words of a symptom passage, less every word of the condition's name. Any other passage on it
    answers.
    """
    passages = list(knowledge.library.passages(sorted(knowledge.library.numbers(), key=int)).values())
    first = {p.title.casefold(): p for p in reversed(passages) if p.section == "symptoms"}
    described = {p.title.casefold() for p in passages if p.section != "symptoms"}
    found = []
    for focus, passage in sorted(first.items()):
        if focus in described and "Human Phenotype Ontology" not in passage.text:  # that is a form letter
            name = set(re.findall(r"\w+", focus))
            words = [word for word in passage.text.split() if not name & set(re.findall(r"\w+", word.casefold()))]
            found.append((" ".join(words[:50]), lambda hit, focus=focus: hit.title.casefold() == focus, passage.text))
    return found


def rank(knowledge: KnowledgeBase, probe: Probe, method: str) -> int | None:
    query, answers, excluded = probe
    stored = knowledge.library.passages

    def without_it(numbers: list[str]) -> dict[str, Passage]:
        return {number: passage for number, passage in stored(numbers).items() if passage.text != excluded}

    with mock.patch.object(knowledge.library, "passages", without_it):
        hits = knowledge.search(query, 5, method=method)
    return next((place for place, hit in enumerate(hits[:5], 1) if answers(hit)), None)


def timings(knowledge: KnowledgeBase, asked: list[str]) -> None:
    """Run in a fresh process. The two encoders are loaded first, and timed apart."""
    settings, start = knowledge.config.knowledge, time.perf_counter()
    encoders.embed(settings.embedder, "cpu", ["warm"])
    encoders.rerank(settings.reranker, "cpu", "warm", ["warm"])
    loaded = time.perf_counter()
    knowledge.search("first", method="hybrid")
    opened, each = time.perf_counter(), {}
    for method in ("bm25", "reranked"):
        marks = [time.perf_counter()] + [(knowledge.search(q, method=method), time.perf_counter())[1] for q in asked]
        each[method] = statistics.median(b - a for a, b in zip(marks, marks[1:], strict=False))  # noqa: RUF007
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"Encoders load in {loaded - start:.1f} s and the index opens in {opened - loaded:.2f} s. Peak {memory:.2f} GB."
    )
    print(f"A warm search takes {each['reranked']:.2f} s, {each['reranked'] / each['bm25']:.0f} times BM25 alone.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tenth", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--embedder", default=Config().knowledge.embedder)
    parser.add_argument("--time", nargs="+", help=argparse.SUPPRESS)
    given = parser.parse_args()
    knowledge = KnowledgeBase(
        Config(home=given.folder, cache=False, knowledge={"embedder": given.embedder, "glossary": False})
    )
    if given.time:
        timings(knowledge, given.time)
        return
    files = sorted((Path(os.environ["CURBSIDE_DATA"]) / "medquad").rglob("*.xml"))
    tenth, start = files[::10], time.perf_counter()
    tally = knowledge.add(tenth if given.tenth else files)
    print(f"{len(knowledge.library.numbers())} passages; {tally.passages} added in {time.perf_counter() - start:.0f} s")
    # Choices are made on the tenth, so the whole corpus is asked only about the other documents.
    asked = tenth if given.tenth else sorted(set(files) - set(tenth))
    used = set() if given.tenth else {(parse(file).getroot().findtext("Focus") or "").strip() for file in tenth}
    hard = [p for p in symptoms(knowledge) if not any(p[1](Hit(source="", title=t, text="", score=0)) for t in used)]
    sets = {
        name: random.Random(given.seed).sample(each, min(given.queries, len(each)))
        for name, each in (("questions", questions(asked)), ("symptoms", hard))
    }
    print("| Queries | Method | Recall@5 | MRR@5 |\n|---|---|---|---|")
    for name, probes in sets.items():
        for method in METHODS:
            ranks = [rank(knowledge, probe, method) for probe in probes]
            recall, mrr = statistics.fmean(map(bool, ranks)), statistics.fmean(1 / r if r else 0 for r in ranks)
            print(f"| {len(probes)} {name} | {method} | {recall:.3f} | {mrr:.3f} |", flush=True)
    subprocess.run([sys.executable, *sys.argv, "--time", *(probe[0] for probe in sets["questions"][:20])], check=True)


if __name__ == "__main__":
    main()
