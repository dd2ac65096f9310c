"""Opens the ledger: each blind read, beside the named shifts from the text and each statement about it."""

from curbside.agents.evidence_integration.entries import open_ledger

__all__ = ["open_ledger"]
