"""Measuring readers on the user's own labelled images, and adopting the outcome as their records."""

from curbside.validation.run import validate

__all__ = ["validate"]
