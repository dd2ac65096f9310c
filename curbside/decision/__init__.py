"""From a ledger of evidence to the answers and the impression. Nothing here runs a model."""
