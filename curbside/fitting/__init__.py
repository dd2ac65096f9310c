"""Fitting probes on a data set, and the probing paper's analyses."""
