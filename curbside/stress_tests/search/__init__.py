"""The suite that searches for the irrelevant history that does a target most harm."""
