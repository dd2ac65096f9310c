"""The `hf:` back end: any image-text-to-text model that transformers can load."""
