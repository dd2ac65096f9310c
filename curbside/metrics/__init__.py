"""Scores of a run's rows, with their intervals."""
