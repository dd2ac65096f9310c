"""Measure the CPU panel and each of its members on clinical questions, and write the records that ship.

Usage: CURBSIDE_DATA=... python -m benchmarks.panel_record
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from curbside import Config, load_dataset
from curbside.cases.images import read_image
from curbside.config import Member
from curbside.datasets import Dataset
from curbside.readers.panel import PanelQuestion, ask_panel
from curbside.readers.records import ANY_FINDING, SHIPPED, measure, panel_name
from curbside.text.questions.queries import queries_of
from curbside.tools import Toolkit


def samples(data: Path) -> Iterator[tuple[Dataset, bool]]:
    """Seeded samples of three test splits, and whether each question in one has a record of its own."""
    yield load_dataset(data / "nih-cxr14", "test").sample(200).sample(100), True
    yield load_dataset(data / "pad-ufes-20", "test").sample(80), True
    yield load_dataset(data / "vqa-rad", "test").only(["yes-no"]).sample(120), False


def records(tools: Toolkit, members: Sequence[Member], data: Path) -> dict[str, dict[str, object]]:
    found = {}
    for dataset, by_finding in samples(data):
        scores, truth = defaultdict(list), defaultdict(list)
        for case in dataset.cases:
            questions = [PanelQuestion.of(query) for query in queries_of(case, tools.catalog)]
            reads = ask_panel(tools.models, members, [read_image(case.images[0])], questions)
            for given, question in zip(case.questions, questions, strict=True):
                name, labels = question.id if by_finding else ANY_FINDING, sorted(question.options)
                scores[name].append([reads[question.id].probabilities[label] for label in labels])
                truth[name].append([label in given.gold for label in labels])
        for name in scores:
            record = measure(np.array(scores[name]), np.array(truth[name]), f"{dataset.name}'s test split")
            found[name] = record.model_dump(exclude_none=True)
            print(f"{panel_name([member.model for member in members])}, {name}: {record.describe()}", flush=True)
    return found


def main() -> None:
    tools, data = Toolkit(Config(profile="cpu")), Path(os.environ["CURBSIDE_DATA"])
    panels = [*([member] for member in tools.config.panel), tools.config.panel]
    measured = {panel_name([member.model for member in panel]): records(tools, panel, data) for panel in panels}
    SHIPPED.write_text(json.dumps(measured, indent=1) + "\n")


if __name__ == "__main__":
    main()
