"""Labels as people keep them: a folder for each class, a table, or a DataFrame."""

from curbside.datasets.labels.matching import Labels

__all__ = ["Labels"]
