"""What a question asks, and what a history warns of."""
