"""Training examples, in the very prompts that the model will be asked."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from curbside.cases import Case
from curbside.cases.evidence import Notes
from curbside.cases.images import read_images
from curbside.engine.bare import bare_question, written_prompt
from curbside.models.hf.runners import PlainRunner
from curbside.specialties import Catalog
from curbside.text.questions.queries import queries_of

IGNORED = -100
Example = dict[str, Any]


def examples_of(cases: Sequence[Case], catalog: Catalog) -> Iterator[Example]:
    """One for each image and labelled question. Several answers are written with commas between them."""
    for case in (case for case in cases if case.questions):
        text = Notes(history=case.history, priors=case.priors).as_text()
        views = [(str(path), index) for path in case.images for index in range(len(read_images(path)))]
        for question, query in zip(case.questions, queries_of(case, catalog), strict=True):
            labels, instruction = written_prompt(bare_question(query, text))
            gold = sorted(query.option(label) or label for label in question.gold)
            letters = [label.capitalize() for label, option in labels.items() if option in gold and label[0] != "#"]
            example = {
                "context": text,
                "instruction": instruction,
                "lead_in": "Answer:" if letters and len(letters[0]) == 1 else "",
                "answer": ", ".join(letters or gold[: query.max_answers]),
            }
            yield from (example | {"file": file, "view": view} for file, view in views if gold)


class Collator:
    """One example as tensors, with the loss on the answer alone. A frozen tower's output is used again."""

    def __init__(self, runner: PlainRunner, frozen_tower: bool) -> None:
        self._runner, self._frozen_tower = runner, frozen_tower

    def __call__(self, batch: list[Example]) -> dict[str, Any]:
        (example,) = batch
        prompter, picture = self._runner.prompter, read_images(example["file"])[example["view"]]
        prompt, _ = prompter.render(example["context"], example["instruction"], True, example["lead_in"])
        whole = prompt + prompter.reply(example["answer"], spaced=not prompt[-1].isspace())
        inputs = self._runner.inputs(whole, picture)
        taught = len(prompter.tokens(whole)) - len(prompter.tokens(prompt))
        labels = inputs["input_ids"].clone()
        labels[:, :-taught] = IGNORED
        if self._frozen_tower:
            with torch.no_grad():
                inputs = self._runner.tower.substitute([picture], inputs)
        return inputs | {"labels": labels}
