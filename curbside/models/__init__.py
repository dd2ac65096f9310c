"""One model boundary with two abilities, choose and write. The cache and the tracing live in it."""

from curbside.models.interface import Ask, Backend, Choice, Reply, Request
from curbside.models.model import Model
from curbside.models.registry import Models, register_backend

__all__ = ["Ask", "Backend", "Choice", "Model", "Models", "Reply", "Request", "register_backend"]
