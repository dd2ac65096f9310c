"""Programs that some tests need."""

import os
import shutil

import pytest


def need(name, *others):
    """A program's path. Without it a user's test skips, and in CI it fails."""
    program = next(filter(None, map(shutil.which, [*others, name])), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")
    return program
