"""Stress tests: the same cases under misleading context, for any agent."""
