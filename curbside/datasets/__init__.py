"""Data sets as their publishers ship them, read into cases."""

from curbside.datasets.dataset import Dataset
from curbside.datasets.loading import load_dataset

__all__ = ["Dataset", "load_dataset"]
