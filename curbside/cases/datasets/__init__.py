"""Data sets as their publishers ship them, read into cases."""

from curbside.cases.datasets.dataset import Dataset
from curbside.cases.datasets.loading import load_dataset

__all__ = ["Dataset", "load_dataset"]
