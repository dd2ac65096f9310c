"""Training an attention probe's head on cached patch tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from curbside.probing.attention_head import POSITIONS, owners, spread


@dataclass(frozen=True)
class HeadRecipe:
    """Each step sees a random `patch_share` of the patches, which regularises and is that much faster."""

    width: int = 128
    epochs: int = 12
    fewest_steps: int = 120
    batch: int = 32
    rate: float = 2e-3
    decay: float = 0.1
    dropout: float = 0.3
    patch_share: float = 0.5
    box_weight: float = 0.1


RECIPE = HeadRecipe()


@dataclass(frozen=True)
class Sample:
    """One view of one image. `labels` holds a class for each question, or -1 where it has none.

    `boxes` holds, for each question that has them, which patches lie inside.
    """

    tokens: np.ndarray
    labels: np.ndarray
    boxes: dict[int, np.ndarray]


def train_head(images: Sequence[Sequence[Sample]], sizes: Sequence[int], seed: int) -> dict[str, np.ndarray]:
    """Each epoch draws one of each image's views."""
    generator, random = torch.Generator().manual_seed(seed), np.random.default_rng(seed)
    mean, scale = _moments([views[0].tokens for views in images[:: max(1, len(images) // 200)]])
    weights = _initial(len(mean), sizes, images, generator)
    each_epoch = -(-len(images) // RECIPE.batch)
    epochs = max(RECIPE.epochs, -(-RECIPE.fewest_steps // each_epoch))
    decayed = [value for name, value in weights.items() if name != "bias"]
    groups: list[dict[str, Any]] = [{"params": decayed}, {"params": [weights["bias"]], "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, RECIPE.rate, weight_decay=RECIPE.decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RECIPE.rate, total_steps=epochs * each_epoch)
    patches = len(images[0][0].tokens) - 1
    positions = torch.from_numpy(spread(round(patches**0.5)))
    for _ in range(epochs):
        for chosen in np.array_split(random.permutation(len(images)), each_epoch):
            batch = [images[index][int(random.integers(len(images[index])))] for index in chosen.tolist()]
            kept = np.sort(random.permutation(patches)[: max(1, round(patches * RECIPE.patch_share))])
            tokens = torch.from_numpy(np.stack([sample.tokens[np.r_[0, kept + 1]] for sample in batch])).float()
            channels = torch.rand(len(batch), 1, len(mean), generator=generator) >= RECIPE.dropout
            tokens = tokens.sub_(mean).mul_(channels / (scale * (1 - RECIPE.dropout)))
            loss = _loss(weights, tokens, positions[kept], batch, kept, sizes)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return {name: value.detach().numpy() for name, value in (weights | {"mean": mean, "scale": scale}).items()}


def _moments(tokens: Sequence[np.ndarray]) -> tuple[torch.Tensor, torch.Tensor]:
    sample = torch.from_numpy(np.concatenate([each[1::7] for each in tokens])).float()
    return sample.mean(0), sample.std(0).clamp(min=1e-3)


def _initial(
    channels: int, sizes: Sequence[int], images: Sequence[Sequence[Sample]], generator: torch.Generator
) -> dict[str, torch.Tensor]:
    outputs, labels = len(owners(sizes)), np.array([views[0].labels for views in images])
    bias = []
    for question, size in enumerate(sizes):
        counts = np.log(np.bincount(labels[labels[:, question] >= 0, question], minlength=size) + 0.5)
        bias += [counts[1] - counts[0]] if size == 2 else list(counts - counts.mean())
    weights = {
        "project": torch.randn(channels, RECIPE.width, generator=generator) * 0.6 / channels**0.5,
        "position": torch.zeros(POSITIONS**2, RECIPE.width),
        "attend": torch.randn(RECIPE.width, len(sizes), generator=generator) * 0.05,
        "value": torch.randn(RECIPE.width, outputs, generator=generator) * 0.05,
        "summary": torch.zeros(channels, outputs),
        "pooled": torch.zeros(RECIPE.width, outputs),
        "bias": torch.tensor(bias, dtype=torch.float32),
    }
    return {name: value.requires_grad_() for name, value in weights.items()}


def _loss(
    weights: dict[str, torch.Tensor],
    tokens: torch.Tensor,
    positions: torch.Tensor,
    batch: Sequence[Sample],
    kept: np.ndarray,
    sizes: Sequence[int],
) -> torch.Tensor:
    """The same arithmetic as `attend`, with the labels' log loss and the boxes' negative log-attention."""
    hidden = functional.gelu((tokens @ weights["project"])[:, 1:] + positions @ weights["position"])
    attention, owner = (hidden @ weights["attend"]).log_softmax(1), torch.from_numpy(owners(sizes))
    outputs = (attention.exp()[..., owner] * (hidden @ weights["value"])).sum(1)
    outputs = outputs + tokens[:, 0] @ weights["summary"] + hidden.mean(1) @ weights["pooled"] + weights["bias"]
    labels, total = torch.from_numpy(np.array([sample.labels for sample in batch])), torch.zeros(())
    for question in range(len(sizes)):
        logits = outputs[:, owner == question]
        logits = torch.cat([-logits, logits], 1) / 2 if logits.shape[1] == 1 else logits
        total = total + functional.cross_entropy(logits, labels[:, question], ignore_index=-1, reduction="sum")
    inside = [
        -attention[index, torch.from_numpy(mask[kept]), question].mean()
        for index, sample in enumerate(batch)
        for question, mask in sample.boxes.items()
        if mask[kept].any()
    ]
    boxes = torch.stack(inside).mean() if inside else 0
    return total / labels.numel() + RECIPE.box_weight * boxes
