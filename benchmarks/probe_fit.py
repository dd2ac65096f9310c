"""What `LinearProbe`'s own solver buys over `LogisticRegressionCV`, with the same features, folds and grid.

Usage: CURBSIDE_DATA=... python -m benchmarks.probe_fit [SOURCE]
SOURCE is `encoder` (six layers of DINOv2) or `states` (33 of SmolVLM-500M, whose extraction is slow).
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from curbside import Config, LinearProbe, load_dataset
from curbside.fitting.estimator import STRENGTHS, folds
from curbside.fitting.extraction import Extractor
from curbside.fitting.tasks import tasks_in
from curbside.probing.features import full_name


def scikit_learn(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    """The mean over the layers of each one's best cross-validated accuracy."""
    search, best = LogisticRegressionCV(Cs=STRENGTHS, cv=PredefinedSplit(folds(y, groups, 5, 0))), []
    with warnings.catch_warnings(action="ignore"):  # its default of 100 steps does not always converge
        for layer in x.swapaxes(0, 1):
            scores = search.fit(scale(layer), y).scores_
            scores = next(iter(scores.values())) if isinstance(scores, dict) else scores
            best.append(scores.mean(0).max())
    return float(np.mean(best))


def linear_probe(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    return float(LinearProbe().fit(x, y, groups).layer_accuracy_.mean())


def main() -> None:
    extractor = Extractor(Config())
    source = full_name(sys.argv[1] if sys.argv[1:] else "encoder", extractor.config.panel[0].model)
    photos = load_dataset(Path(os.environ["CURBSIDE_DATA"]) / "pad-ufes-20", "train")
    print("| Question | Photos × layers × width | Solver | Seconds on one core | Cross-validated accuracy |")
    print("|---|---|---|---|---|")
    for task in tasks_in(photos, extractor.catalog):
        x = extractor.extract(task.examples, [source])[source]
        shape = " × ".join(map(str, x.shape))
        for name, fit in (("`LogisticRegressionCV`", scikit_learn), ("`LinearProbe`", linear_probe)):
            with threadpool_limits(1):
                start = time.process_time()
                accuracy = fit(x, task.heads[0], task.groups)
            print(f"| {task.name} | {shape} | {name} | {time.process_time() - start:.1f} | {accuracy:.3f} |")


if __name__ == "__main__":
    main()
