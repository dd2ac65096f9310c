"""Scores of a run's rows. The statistics under them are in `curbside.stats`."""

from curbside.metrics.accuracy import accuracy_interval, mean, scores, with_probabilities

__all__ = ["accuracy_interval", "mean", "scores", "with_probabilities"]
