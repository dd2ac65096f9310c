"""From features to a probe's arrays: a classifier for each source, blended and calibrated out of fold."""

from collections.abc import Mapping

import numpy as np

from curbside.fitting.estimator import STRENGTHS, LinearProbe
from curbside.probing.card import SourceCard
from curbside.probing.features import reads_image
from curbside.stats.calibration import blend

# Twice as fine as the paper's grid where probes on few samples have their best C.
_FINE = tuple(sorted({*STRENGTHS, *(3 * strength for strength in STRENGTHS[:4])}))


def train(
    sources: list[SourceCard],
    features: Mapping[str, np.ndarray],
    heads: np.ndarray,
    groups: np.ndarray,
    layers: int = 1,
    seed: int = 0,
) -> dict[str, np.ndarray]:
    """`heads` holds class indices, of shape (heads, samples). The cards in `sources` are filled in."""
    arrays: dict[str, np.ndarray] = {}
    held_out: dict[str, list[np.ndarray]] = {}
    classes = max(2, heads.max() + 1)
    for head, labels in enumerate(heads):
        prior = np.log((np.bincount(labels, minlength=classes) + 0.5) / (len(labels) + classes / 2))
        for side in ("image", "history"):
            members = [(n, source) for n, source in enumerate(sources) if reads_image(source.name) == (side == "image")]
            if not members:
                continue
            bias, logits = prior, np.tile(prior, (len(labels), 1))
            fitted = []
            if len(set(labels)) > 1:  # an option that is never, or always, right keeps its prior
                estimator = {"Cs": _FINE, "scoring": "log_loss", "n_layers": layers, "random_state": seed}
                fitted = [LinearProbe(**estimator).fit(features[s.name], labels, groups) for _, s in members]  # type: ignore[arg-type]
                stacked = np.array([probe.held_out_logits_ for probe in fitted])
                weights, extra = blend(stacked, labels)
                logits = np.tensordot(weights, stacked, 1) + extra
                bias = weights @ [probe.intercept_ for probe in fitted] + extra
            for index, (number, source) in enumerate(members):
                source.layers.append(fitted[index].layers_.tolist() if fitted else [])
                source.strengths.append(fitted[index].C_[source.layers[-1]].tolist() if fitted else [])
                source.weights.append(round(float(weights[index]), 4) if fitted else 0.0)
                if fitted:
                    arrays[f"{head}/{number}/mean"] = fitted[index].mean_
                    arrays[f"{head}/{number}/coef"] = fitted[index].coef_ * weights[index]
            arrays[f"{head}/{side}"] = bias
            held_out.setdefault(side, []).append(logits)
    return arrays | {f"held_out/{side}": np.array(each) for side, each in held_out.items()} | {"held_out/labels": heads}
