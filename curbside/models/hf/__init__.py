"""The `hf:` back end: any image-text-to-text model that transformers can load."""

from curbside.models.hf.backend import TransformersBackend

__all__ = ["TransformersBackend"]
