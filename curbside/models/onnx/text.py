"""The MiniLM models: the embedder, the reranker, and the embedder as it was tuned to read histories."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from curbside.models.onnx.stack import Layout, Stack, layer_norm, linear, load_weights

_BERT = Layout(
    "encoder.layer.{}.",
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention.output.dense",
    norms=("attention.output.LayerNorm", "output.LayerNorm"),
    mlp=("intermediate.dense", "output.dense"),
    epsilon=1e-12,
    norm_first=False,
)
_HEADS, _BATCH_TOKENS, _REMEMBERED = 12, 768, 20_000


class _Bert:
    def __init__(self, folder: Path, longest: int = 256, changes: Mapping[str, np.ndarray] | None = None) -> None:
        self._weights = {name.removeprefix("bert."): array for name, array in load_weights(folder).items()}
        self._weights |= {name: self._weights.get(name, 0) + change for name, change in (changes or {}).items()}
        self._stack = Stack(self._weights, _BERT, _HEADS, masked=True)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(longest)

    def _tokens(self, texts: Sequence[tuple[str, str | None]]) -> list[np.ndarray]:
        """Each text's last hidden states, without padding."""
        encoded = [self._tokenizer.encode(*text) for text in texts]
        found: dict[int, np.ndarray] = {}
        for places in _of_like_length([len(each.ids) for each in encoded]):
            ids, kinds, mask = np.zeros((3, len(places), len(encoded[places[-1]].ids)), int)
            for row, each in enumerate(encoded[place] for place in places):
                ids[row, : len(each)], kinds[row, : len(each)], mask[row, : len(each)] = each.ids, each.type_ids, 1
            tables = [self._weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "token_type", "position")]
            summed = tables[0][ids] + tables[1][kinds] + tables[2][: ids.shape[1]]
            embedded = layer_norm(summed, self._weights, "embeddings.LayerNorm", _BERT.epsilon)
            (states,) = self._stack.states(embedded, [self._stack.depth], mask)
            found |= {place: states[row, : len(encoded[place])] for row, place in enumerate(places)}
        return [found[place] for place in range(len(texts))]

    def _means(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([tokens.mean(0) for tokens in self._tokens([(text, None) for text in texts])])


class OnnxEmbedder(_Bert):
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        means = self._means(texts)
        return means / np.linalg.norm(means, axis=-1, keepdims=True)


class TunedClassifier(_Bert):
    """Its file holds a head, and each change to a weight. A matrix's change is in 8 bits, with a scale for each row."""

    def __init__(self, folder: Path, changes: Path) -> None:
        saved = load_file(changes)
        if not np.allclose(saved.pop("base"), load_weights(folder, "encoder.layer.0.output.dense.")["bias"]):
            raise ValueError("they are changes to other weights than these")
        scaled = {name: saved[name] * saved.get(f"{name}.scale", 1) for name in saved if not name.endswith(".scale")}
        super().__init__(folder, changes=scaled)
        self._logits: dict[str, np.ndarray] = {}

    def classify(self, texts: Sequence[str]) -> np.ndarray:
        """A stress test shows it the same sentences many times over, so the latest are remembered."""
        if len(self._logits) > _REMEMBERED:
            self._logits = {}
        logits = self._logits  # another thread may replace it
        if new := [text for text in dict.fromkeys(texts) if text not in logits]:
            logits.update(zip(new, linear(self._means(new), self._weights, "head"), strict=True))
        return np.array([logits[text] for text in texts])


class OnnxReranker(_Bert):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, longest=512)

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        firsts = (tokens[0] for tokens in self._tokens([(query, text) for text in texts]))
        pooled = (np.tanh(linear(first, self._weights, "pooler.dense")) for first in firsts)
        return [float(linear(each, self._weights, "classifier")[0]) for each in pooled]


def _of_like_length(lengths: list[int]) -> Iterator[list[int]]:
    """Batches of places, shortest first, so that little is padded."""
    batch: list[int] = []
    for place in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[place] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch
