"""The `saved:` back end, which gives a model's earlier outputs from a file made by `curbside panel save`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from curbside.cases.files import read_records
from curbside.cases.pixels import Picture
from curbside.errors import InputError
from curbside.models.interface import Ask, Backend, Choice, Reply, Request, Response, key_of
from curbside.storage import check_format, digest

FORMAT_VERSION = 1
Out = TypeVar("Out", bound=Response)


def saved_key(picture: Picture | None, item: Ask | Request) -> str:
    return digest([picture and picture.info.id, key_of(item)])


class SavedBackend(Backend):
    """What was never saved is an error, and so no vote."""

    def __init__(self, name: str) -> None:
        header, *lines = [record for _, record in read_records(Path(name))] or [None]
        if not isinstance(header, dict) or not {"format_version", "identity"} <= header.keys():
            raise InputError(f"{name}: does not hold saved predictions. Make them with `curbside panel save`.")
        check_format(name, header["format_version"], FORMAT_VERSION)
        self._outputs: dict[str, Any] = {line["key"]: line["output"] for line in lines}
        self._identity = header["identity"] | {"saved": digest(self._outputs)[:16]}

    def identity(self) -> dict[str, str]:
        return self._identity

    def choose(self, picture: Picture | None, asks: Sequence[Ask]) -> list[Choice]:
        return [self._recall(picture, ask, Choice) for ask in asks]

    def write(self, picture: Picture | None, requests: Sequence[Request]) -> list[Reply]:
        return [self._recall(picture, request, Reply) for request in requests]

    def _recall(self, picture: Picture | None, item: Ask | Request, kind: type[Out]) -> Out:
        missing = {"outcome": "errored", "error": "no prediction was saved for this image and prompt"}
        return kind.model_validate(self._outputs.get(saved_key(picture, item), missing))
