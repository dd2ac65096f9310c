"""Rebuilding the readers that ship with the package."""
