"""Specialists that were trained elsewhere, one adapter for each library."""
