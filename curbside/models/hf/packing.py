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

    def visible(self) -> torch.Tensor:
        """Which tokens each token attends to."""
        visible = torch.zeros(len(self.tokens), len(self.tokens), dtype=torch.bool)
        for path in map(torch.tensor, self.paths):
            visible[path[:, None], path] = True
        # Ancestors are always added before their descendants, so the lower triangle is the causal part.
        return visible.tril()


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


def padded(rows: Sequence[Pack], prefix_length: int, dtype: torch.dtype) -> dict[str, torch.Tensor]:
    """A decoder's inputs, with one pack in each row. Padding sees only the prefix, and nothing sees padding."""
    size = max(len(pack.tokens) for pack in rows)
    tokens, depths = torch.zeros(2, len(rows), size, dtype=torch.long)
    mask = torch.zeros(len(rows), 1, size, prefix_length + size, dtype=dtype)
    mask[..., prefix_length:] = torch.finfo(dtype).min
    for row, pack in enumerate(rows):
        count = len(pack.tokens)
        tokens[row, :count], depths[row, :count] = torch.tensor(pack.tokens), torch.tensor(pack.depths)
        mask[row, 0, :count, prefix_length : prefix_length + count].masked_fill_(pack.visible(), 0)
    return {"input_ids": tokens, "position_ids": depths, "attention_mask": mask}
