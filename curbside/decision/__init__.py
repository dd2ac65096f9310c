"""From a ledger of evidence to the answers and the impression. Nothing here runs a model."""

from curbside.decision.decide import Decision, decide
from curbside.decision.ledger import Entry, Ledger, Remark, Shift

__all__ = ["Decision", "Entry", "Ledger", "Remark", "Shift", "decide"]
