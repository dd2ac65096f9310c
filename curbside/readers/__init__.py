"""Readers: everything that can read an image, behind one interface, each with its record."""
