"""Measuring: evaluations, stress runs and probe studies."""
