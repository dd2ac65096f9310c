"""Whether lay descriptions find their MedlinePlus topic, and irrelevant queries nothing.

The queries are model-written and model-labelled, from the topics' titles alone. Thresholds were chosen on `tuning`.
Usage: CURBSIDE_DATA=... python -m benchmarks.lay [tuning|test]
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.common import share
from curbside import Config
from curbside.knowledge_base import KnowledgeBase

LIBRARY = Path(tempfile.gettempdir()) / "curbside-medlineplus"  # kept, so that a second run embeds nothing


def main(part: str = "test") -> None:
    knowledge = KnowledgeBase(Config(cache=False, knowledge={"glossary": False, "folder": LIBRARY}))
    knowledge.add([Path(os.environ["CURBSIDE_DATA"]) / "medquad" / "4_MPlus_Health_Topics_QA"])
    rows = map(json.loads, Path(__file__).with_name("lay_queries.jsonl").read_text().splitlines())
    found = [(row["topics"], knowledge.search(row["query"])) for row in rows if row["part"] == part]
    right = [any(hit.title in topics for hit in hits) for topics, hits in found if topics]
    silent = [not hits for topics, hits in found if not topics]
    print(f"Recall@5 is {share(right)}. Irrelevant queries find nothing in {share(silent)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
