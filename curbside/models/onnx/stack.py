"""A stack of transformer layers as an ONNX session. Embeddings and heads are cheap, and are left to NumPy."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper
from safetensors import safe_open

from curbside.models.batching import cases_at_once

Weights = Mapping[str, np.ndarray]
onnxruntime.disable_telemetry_events()


def _cores() -> int:
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(threads):
        return int(threads)
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 16)


_CORES = _cores()
_side_by_side = threading.Semaphore(_CORES)


@dataclass(frozen=True)
class Layout:
    """What a family calls the parts of a layer. BERT normalises after each half of it, and the others before."""

    layer: str
    query_key_value: tuple[str, str, str]
    projection: str
    norms: tuple[str, str]
    mlp: tuple[str, str]
    epsilon: float
    scales: tuple[str, str] | None = None
    norm_first: bool = True
    gelu: str = "none"


def load_weights(folder: Path, prefix: str = "") -> dict[str, np.ndarray]:
    with safe_open(folder / "model.safetensors", "numpy") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names}


def layer_norm(values: np.ndarray, weights: Weights, name: str, epsilon: float) -> np.ndarray:
    centred = values - values.mean(-1, keepdims=True)
    standard = centred / np.sqrt((centred**2).mean(-1, keepdims=True) + epsilon)
    return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def linear(values: np.ndarray, weights: Weights, name: str) -> np.ndarray:
    return values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


class Stack:
    """The weights are inputs of the graph, so that the session starts at once and holds no copy of them."""

    def __init__(self, weights: Weights, layout: Layout, heads: int, masked: bool = False) -> None:
        self.depth = sum(f"{layout.layer.format(n)}{layout.mlp[0]}.weight" in weights for n in range(100))
        self._layout, self._heads, self._mask = layout, heads, ["", "mask"] if masked else []
        self._nodes: list[Any] = []
        for number in range(self.depth):
            self._layer(number)
        self._weights = {name: weights[name] for node in self._nodes for name in node.input if name in weights}
        inputs = [_value(name, array.shape) for name, array in self._weights.items()]
        inputs += [_value("state0", ["batch", "tokens", "width"])]
        inputs += [helper.make_tensor_value_info("mask", TensorProto.INT32, ["batch", "tokens"])] if masked else []
        outputs = [_value(f"state{number + 1}", None) for number in range(self.depth)]
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(self._nodes, "stack", inputs, outputs)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        self._session_with = cache(partial(_session, model.SerializeToString()))

    def states(self, embedded: np.ndarray, after: list[int], mask: np.ndarray | None = None) -> list[np.ndarray]:
        """The hidden states after these numbers of layers."""
        given = {"state0": np.ascontiguousarray(embedded, np.float32)}
        given |= {} if mask is None else {"mask": mask.astype(np.int32)}
        # Passes side by side, on a share of the cores each, do more than passes that contend for them all.
        session = self._session_with(max(1, _CORES // cases_at_once()))
        with _side_by_side:
            return session.run([f"state{number}" for number in after], self._weights | given)

    def _node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _linear(self, value: str, name: str) -> str:
        product = self._node("FusedMatMul", value, f"{name}.weight", transB=1, domain="com.microsoft")
        return self._node("Add", product, f"{name}.bias")

    def _attention(self, value: str, prefix: str) -> str:
        parts = [self._linear(value, prefix + name) for name in self._layout.query_key_value]
        mixed = self._node("MultiHeadAttention", *parts, *self._mask, num_heads=self._heads, domain="com.microsoft")
        return self._linear(mixed, prefix + self._layout.projection)

    def _mlp(self, value: str, prefix: str) -> str:
        inner = self._node("Gelu", self._linear(value, prefix + self._layout.mlp[0]), approximate=self._layout.gelu)
        return self._linear(inner, prefix + self._layout.mlp[1])

    def _norm(self, value: str, name: str) -> str:
        return self._node("LayerNormalization", value, f"{name}.weight", f"{name}.bias", epsilon=self._layout.epsilon)

    def _layer(self, number: int) -> None:
        layout, prefix, state = self._layout, self._layout.layer.format(number), f"state{number}"
        for half, block in enumerate((self._attention, self._mlp)):
            norm = prefix + layout.norms[half]
            change = block(self._norm(state, norm) if layout.norm_first else state, prefix)
            if layout.scales:
                change = self._node("Mul", change, prefix + layout.scales[half])
            state = self._node("Add", state, change)
            if not layout.norm_first:
                state = self._norm(state, norm)
        self._node("Identity", state, output=f"state{number + 1}")


def _value(name: str, shape: Any) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _session(model: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # an error is raised as well
    # Several sessions take turns on the same cores, so an idle one must let go of them.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
