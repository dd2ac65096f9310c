"""Fitting every layer, beside a `GridSearchCV` for each: the same features, folds, grid and threads.

Usage: CURBSIDE_DATA=... python benchmarks/probe_fit.py [SOURCE]
SOURCE is `encoder` (six layers of DINOv2) or `states` (33 of SmolVLM-500M, whose extraction is slow).
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from curbside import Config, LinearProbe, load_dataset
from curbside.fitting.estimator import STRENGTHS, folds
from curbside.fitting.extraction import Extractor
from curbside.fitting.linear import source_names, tasks_in


def main() -> None:
    extractor = Extractor(Config())
    (source,) = source_names(sys.argv[1:] or ["encoder"], extractor.config.panel[0].model, False)
    print(
        "| Question | Threads | GridSearchCV, s | LinearProbe, s | Ratio | Their mean CV accuracy | Ours "
        "|\n|---|---|---|---|---|---|---|"
    )
    for task in tasks_in(load_dataset(Path(os.environ["CURBSIDE_DATA"]) / "pad-ufes-20", "train"), extractor):
        x, y = extractor.extract(task.examples, [source])[source], task.heads[0]
        split = PredefinedSplit(folds(y, task.groups, 5, 0))
        for threads in (1, os.cpu_count()):
            with threadpool_limits(threads), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # scikit-learn's default of 100 steps does not always converge
                start = time.perf_counter()
                grids = [
                    GridSearchCV(LogisticRegression(), {"C": STRENGTHS}, cv=split).fit(scale(x[:, n]), y)
                    for n in range(x.shape[1])
                ]
                middle = time.perf_counter()
                probe = LinearProbe().fit(x, y, task.groups)
                theirs, ours = middle - start, time.perf_counter() - middle
            scores = f"{np.mean([grid.best_score_ for grid in grids]):.3f} | {probe.layer_accuracy_.mean():.3f}"
            print(
                f"| {task.name} | {threads} | {theirs:.1f} | {ours:.2f} | {theirs / ours:.1f} | {scores} |", flush=True
            )


if __name__ == "__main__":
    main()
