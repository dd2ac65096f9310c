"""Evaluating arms on a labelled data set, and scoring predictions."""
