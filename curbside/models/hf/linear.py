"""Faster float32 products on a CPU, for the few tokens that follow an image."""

import ctypes
from contextlib import suppress
from typing import Any

import torch


class PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, and not again in every product."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None), linear.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, "none", [], "")


def pack_decoder(model: Any) -> None:
    """Swap the decoder's layers in place. The operators are private, so a torch without them changes nothing."""
    if model.device.type != "cpu" or model.dtype != torch.float32 or not torch.backends.mkldnn.is_available():
        return
    for parent in [m for m in model.get_decoder().modules() if not isinstance(m, torch.nn.Linear)]:
        for name, child in list(parent.named_children()):
            if type(child) is torch.nn.Linear and name.endswith("_proj"):
                try:
                    packed = PackedLinear(child)
                    packed(torch.zeros(1, 1, child.in_features))
                except (AttributeError, RuntimeError):
                    return
                setattr(parent, name, packed)
    _give_back_memory()


def _give_back_memory() -> None:
    """glibc would keep the old weights' pages, which are most of the model's size again."""
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
