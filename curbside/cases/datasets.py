"""The released import path of `curbside.datasets`."""

from curbside.datasets import Dataset, load_dataset

__all__ = ["Dataset", "load_dataset"]
