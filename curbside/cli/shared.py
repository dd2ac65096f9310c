"""Options and output that several commands share."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from curbside.errors import InputError

ConfigOption = Annotated[
    Path | None, typer.Option("--config", help="A settings file. Default: curbside.toml, if there is one.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
TextOnlyOption = Annotated[bool, typer.Option("--text-only", help="Read no image, and answer from the text.")]

out = Console(highlight=False)
err = Console(stderr=True, highlight=False)


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def comma_list(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def check_writable(path: Path, *inputs: Path) -> None:
    """Refuse a bad output path before the work, not after it."""
    if any(path.resolve() == source.resolve() for source in inputs):
        raise InputError(f"{path}: is also an input, and would be overwritten. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot be written. Name a file in a folder that you can write to.")
