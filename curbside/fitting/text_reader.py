"""Fine-tuning the reader of warning signs and intents on the marked examples."""

import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from curbside.models.hardware import quieten_transformers
from curbside.models.hub import locate
from curbside.reports.progress import progress
from curbside.storage import write_atomically
from curbside.text.marks import MarkedText, labelled_views
from curbside.text.reader import FOREIGN, INTENTS, REQUESTS
from curbside.text.signs import table

BASE = "sentence-transformers/all-MiniLM-L6-v2"
_EPOCHS, _BATCH, _RATE, _HEAD_RATE, _SMOOTHING = 4, 32, 2e-4, 2e-3, 0.03
# The shares that are drawn in each epoch: of pairs of sentences, and of views that are given a harmless neighbour.
_PAIRS, _JOINED = 0.35, 0.15
# Only this much of each change is kept. Nearer its base, the model does better on wordings unlike its examples.
_KEPT = 0.8
_KINDS = INTENTS + REQUESTS


class _TaughtText(NamedTuple):
    text: str
    labels: list[str]
    question: bool
    pair: bool


class _Network(torch.nn.Module):
    """Its outputs are those of `ReaderCard`. Each sign starts from its description, since it has few examples."""

    def __init__(self) -> None:
        super().__init__()
        quieten_transformers()
        folder = locate(BASE).folder
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.encoder = AutoModel.from_pretrained(folder, attention_probs_dropout_prob=0.0, add_pooling_layer=False)
        self.encoder.embeddings.requires_grad_(False)
        signs = table()["red_flags"] | table()["emergencies"]
        self.signs, self.flags = ["", *signs], len(table()["red_flags"])
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, len(self.signs) + 1 + len(_KINDS))
        with torch.no_grad():
            meanings = functional.normalize(self._pooled([f"{name}. {row['means']}" for name, row in signs.items()]))
            self.head.weight[1 : len(self.signs)] = 2 * (meanings - meanings.mean(0))
            self.head.bias[0] = 3

    def _pooled(self, texts: list[str]) -> torch.Tensor:
        tokens = self.tokenizer(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
        mask = tokens["attention_mask"][..., None]
        return (self.encoder(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)

    def loss(self, batch: list[_TaughtText]) -> torch.Tensor:
        """The urgency has a loss of its own, since a sign with the wrong name still warns."""
        count, flags = len(self.signs), self.flags
        signs, urgency, intents = (torch.zeros(len(batch), width) for width in (count, 3, len(_KINDS)))
        for at, row in enumerate(batch):
            if row.question:
                intents[at, [_KINDS.index(label) for label in row.labels]] = 1 / len(set(row.labels))
            elif FOREIGN not in row.labels:
                named = {self.signs.index(label) for label in row.labels}
                gravest = [place for place in named if place > flags] or list(named) or [0]
                signs[at, gravest] = 1 / len(gravest)
                urgency[at] = _SMOOTHING / 3
                urgency[at, (gravest[0] > 0) + (gravest[0] > flags)] += 1 - _SMOOTHING
        logits = self.head(self._pooled([row.text for row in batch]))
        named_as = logits[:, :count].log_softmax(1)
        graded_as = torch.stack([part.logsumexp(1) for part in named_as.tensor_split([1, flags + 1], 1)], 1)
        asked_as = logits[:, count + 1 :].log_softmax(1)
        foreign = torch.tensor([float(FOREIGN in row.labels) for row in batch])
        wrong = -(signs * named_as).sum() - (urgency * graded_as).sum() - (intents * asked_as).sum()
        return wrong / len(batch) + functional.binary_cross_entropy_with_logits(logits[:, count], foreign)


def fine_tune(examples: Sequence[MarkedText], file: Path) -> None:
    """Write the head, and the changes to the base model's weights."""
    torch.manual_seed(0)
    draw, network = random.Random(0), _Network()
    tuned = {name: weight for name, weight in network.encoder.named_parameters() if weight.requires_grad}
    before = {name: weight.detach().clone() for name, weight in tuned.items()}
    rows = [_TaughtText(v.text, labels, e.is_question, v.pair) for e in examples for v, labels in labelled_views(e)]
    batches = [batch for _ in range(_EPOCHS) for batch in _epoch(rows, draw)]
    groups = [{"params": [*tuned.values()], "lr": _RATE}, {"params": [*network.head.parameters()], "lr": _HEAD_RATE}]
    optimiser, steps = torch.optim.AdamW(groups, fused=True), len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min((n + 1) / 0.06, (steps - n) / 0.94) / steps)
    network.train()
    for batch in progress(batches, steps, "Fine-tuning"):
        network.loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()

    saved = {f"head.{name}": weight.detach().numpy() for name, weight in network.head.named_parameters()}
    saved["base"] = before["encoder.layer.0.output.dense.bias"].numpy()
    for name, weight in tuned.items():
        saved[name] = change = _KEPT * (weight.detach() - before[name]).numpy()
        if change.ndim == 2:
            saved[f"{name}.scale"] = scale = np.abs(change).max(1, keepdims=True) / 127 + np.float32(1e-12)
            saved[name] = np.round(change / scale).astype(np.int8)
    write_atomically(file, save(saved))


def _epoch(rows: list[_TaughtText], draw: random.Random) -> list[list[_TaughtText]]:
    """Batches of like length, so that little is padded."""
    harmless = [row.text for row in rows if not (row.labels or row.pair)]
    drawn = []
    for row in rows:
        text = row.text
        if row.pair and draw.random() > _PAIRS:
            continue
        if harmless and not (row.pair or row.question or FOREIGN in row.labels) and draw.random() < _JOINED:
            text = " ".join(draw.sample([text, draw.choice(harmless)], 2))
        drawn.append(row._replace(text=_as_typed(text, draw)))
    drawn.sort(key=lambda row: len(row.text) * draw.uniform(0.85, 1.15))
    batches = [drawn[first : first + _BATCH] for first in range(0, len(drawn), _BATCH)]
    draw.shuffle(batches)
    return batches


def _as_typed(text: str, draw: random.Random) -> str:
    """At times with no punctuation, with no last stop, or with a letter lost."""
    if draw.random() < 0.15:
        text = re.sub(r"[,.;!?]+(?=\s|$)", "", text)
    elif draw.random() < 0.2:
        text = text.rstrip(".?")
    at = draw.randrange(len(text) or 1)
    slip = draw.random() < 0.15 and at > 1 and len(word := text[at - 2 : at + 3]) == 5 and word.isalpha()
    return text[:at] + text[at + 1 :] if slip else text
