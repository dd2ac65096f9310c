"""The starter glossary, which lets a first consult cite something."""

from functools import cache
from pathlib import Path

from curbside.config import read_toml
from curbside.knowledge_base.passages import Passage

SOURCE = "Curbside starter glossary (model-written, not clinically reviewed)"


@cache
def glossary() -> list[Passage]:
    collections = read_toml(Path(__file__).with_name("glossary.toml"))
    return [
        Passage(source=SOURCE, title=title, text=text, collection=collection)
        for collection, entries in collections.items()
        for title, text in entries.items()
    ]
