"""Data sets as their publishers ship them, read into cases."""

from curbside.datasets.dataset import Dataset
from curbside.datasets.labels import Labels
from curbside.datasets.loading import load_dataset

__all__ = ["Dataset", "Labels", "load_dataset"]
