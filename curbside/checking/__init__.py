"""Checking an image before it is read: repairing what can be repaired, and naming what cannot."""
