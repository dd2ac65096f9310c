"""The command line: parse, call, show. Commands import what they need when they run, so that help is quick."""

from curbside.cli.app import app, main

__all__ = ["app", "main"]
