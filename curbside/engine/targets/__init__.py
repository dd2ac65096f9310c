"""A user's own agent as the subject of a run: finding it, calling it, and reading its reply."""
