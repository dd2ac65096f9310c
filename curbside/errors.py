"""Errors that are shown to the user as one message, without a traceback."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError


class CurbsideError(Exception):
    """A run could not finish. The command line exits with 1."""

    exit_code = 1

    def __str__(self) -> str:
        """A file's name or a server's reply must not be able to drive the terminal."""
        return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda code: f"\\x{ord(code[0]):02x}", super().__str__())


class InputError(CurbsideError, ValueError):
    """Something that the user gave is wrong. The command line exits with 2."""

    exit_code = 2


class NotFoundError(InputError):
    """Nothing is stored under that name."""


class ModelError(CurbsideError):
    """A model could not be loaded or gave no usable output."""


class DownloadError(ModelError):
    """A model is not on this machine, and could not be fetched."""


class StopRun(CurbsideError):
    """A fault that every later case would share, such as a spent budget. A run stops at it, and can resume."""


class DamagedStore(StopRun):
    """One of the home's databases cannot be read."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Put this around the import of an adapter."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing. In Curbside's folder, run: pip install '.[{extra}]'") from None


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, CurbsideError) else f"{type(error).__name__}: {error}"


def invalid(where: object, error: ValidationError) -> InputError:
    """Word a validation error by field, leaving out the values: they may be patient data."""
    problems = []
    for item in error.errors()[:5]:
        field = ".".join(str(part) for part in item["loc"])
        cause = item["msg"].removeprefix("Value error, ")
        if item["type"] == "extra_forbidden":
            cause = "unknown key; check its spelling or remove it"
        problems.append(f"{field}: {cause}" if field else cause)
    return InputError(f"{where}: {'; '.join(problems)}")
