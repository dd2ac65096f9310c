"""Many prompts in one forward pass: a prefix tree whose tokens attend only to their own ancestors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch

# Attention over a pack is quadratic, so past this size a second pass is cheaper.
PACK_TOKENS = 768


@dataclass
class Pack:
    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)
    _nodes: dict[tuple[int, int], int] = field(default_factory=dict)

    @property
    def ends(self) -> list[int]:
        """Where each prompt's last token lies."""
        return [path[-1] for path in self.paths]

    def shared(self, sequence: Sequence[int]) -> int:
        """How many of a prompt's first tokens are already here."""
        node = -1
        for depth, token in enumerate(sequence):
            if (node, token) not in self._nodes:
                return depth
            node = self._nodes[node, token]
        return len(sequence)

    def add(self, sequence: Sequence[int]) -> None:
        node, path = -1, []
        for depth, token in enumerate(sequence):
            node = self._nodes.setdefault((node, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.depths.append(depth)
            path.append(node)
        self.paths.append(path)

    def mask(self, prefix_length: int, dtype: torch.dtype) -> torch.Tensor:
        """An additive attention mask of shape (1, 1, tokens, prefix + tokens)."""
        size = len(self.tokens)
        visible = torch.zeros(size, size, dtype=torch.bool)
        for path in map(torch.tensor, self.paths):
            visible[path[:, None], path] = True
        # Ancestors are always added before their descendants, so the lower triangle is the causal part.
        visible = torch.cat([torch.ones(size, prefix_length, dtype=torch.bool), visible.tril()], dim=1)
        return torch.zeros(visible.shape, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)[None, None]


def packs(sequences: Sequence[Sequence[int]]) -> Iterator[Pack]:
    """Pack prompts in order. One that mostly repeats the pack's text, such as a long history, stays with it."""
    pack = Pack()
    for sequence in sequences:
        shared = pack.shared(sequence)
        if pack.paths and len(pack.tokens) + len(sequence) - 2 * shared > PACK_TOKENS:
            yield pack
            pack = Pack()
        pack.add(sequence)
    if pack.paths:
        yield pack
