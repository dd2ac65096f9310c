"""Reads the images blind. Nothing here takes the words of a history or a prior, so neither can reach the read."""

from curbside.agents.image_analysis.kinds import KIND_QUESTION, KINDS, Identity, identify
from curbside.agents.image_analysis.reading import read_blind, read_images

__all__ = ["KINDS", "KIND_QUESTION", "Identity", "identify", "read_blind", "read_images"]
