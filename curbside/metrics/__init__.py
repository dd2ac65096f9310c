"""Scores of a run's rows, with their intervals."""

from curbside.metrics.accuracy import auroc, ece, macro_f1, mean, reliability, scores, with_probabilities

__all__ = ["auroc", "ece", "macro_f1", "mean", "reliability", "scores", "with_probabilities"]
