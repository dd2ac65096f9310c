"""Statistics on plain arrays. A consult uses `ranking` and `logits`, so importing those loads only NumPy."""
