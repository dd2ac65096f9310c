"""Curbside's guard around an agent of the user's own."""

from curbside.guarding.wrapping import guard

__all__ = ["guard"]
