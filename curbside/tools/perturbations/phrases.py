"""The generators' wordings.

They share none with the rules by which Curbside reads text, or it would be tested on its own.
"""

from functools import cache
from pathlib import Path
from typing import Any

from curbside.config import read_toml


@cache
def phrases() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("wordings.toml"))
