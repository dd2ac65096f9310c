"""The unit that is searched and cited."""

from pydantic import BaseModel

from curbside.storage import digest


class Passage(BaseModel):
    """`collection` is a specialty's name, or empty for a passage that serves them all."""

    source: str
    title: str
    text: str
    collection: str = ""

    @property
    def id(self) -> str:
        return digest([self.source, self.title, self.text, self.collection])[:24]

    @property
    def searchable(self) -> str:
        return f"{self.title}. {self.text}"


class Hit(Passage):
    score: float
