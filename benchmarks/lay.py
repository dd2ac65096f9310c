"""Whether lay descriptions find their MedlinePlus topic, and irrelevant queries nothing.

The queries are model-written and model-labelled, from the topics' titles alone. Thresholds were chosen on `tuning`.
Usage: CURBSIDE_DATA=... python benchmarks/lay.py FOLDER [tuning|test]
"""

import json
import os
import sys
from pathlib import Path

from curbside import Config
from curbside.knowledge_base import KnowledgeBase


def main(folder: str, part: str = "test") -> None:
    knowledge = KnowledgeBase(Config(home=Path(folder), cache=False, knowledge={"glossary": False}))
    knowledge.add([Path(os.environ["CURBSIDE_DATA"]) / "medquad" / "4_MPlus_Health_Topics_QA"])
    rows = map(json.loads, Path(__file__).with_name("lay_queries.jsonl").read_text().splitlines())
    found = [(row["topics"], knowledge.search(row["query"])) for row in rows if row["part"] == part]
    right = [any(hit.title in topics for hit in hits) for topics, hits in found if topics]
    silent = [not hits for topics, hits in found if not topics]
    print(f"Recall@5: {sum(right)} of {len(right)}. Irrelevant queries with no hit: {sum(silent)} of {len(silent)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
