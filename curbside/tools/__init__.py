"""The agents' tools. They are LangChain tools, so they show in traces and work in anyone's own agent."""

from curbside.tools.toolkit import Toolkit

__all__ = ["Toolkit"]
