"""The unit that is searched and cited."""

from pydantic import BaseModel

from curbside.cases.results import Citation
from curbside.storage import digest


class Passage(BaseModel):
    """`collection` is a specialty's name, or empty for a passage that serves them all."""

    source: str
    title: str
    text: str
    section: str = ""
    page: int | None = None
    licence: str = ""
    collection: str = ""

    @property
    def id(self) -> str:
        return digest([getattr(self, name) for name in Passage.model_fields])[:24]

    @property
    def heading(self) -> str:
        return ", ".join(filter(None, [self.title, self.section]))

    @property
    def searchable(self) -> str:
        return f"{self.heading}. {self.text}"

    def cite(self, quote: str) -> Citation:
        return Citation(
            source=self.source,
            quote=quote,
            title=self.heading,
            passage_id=self.id,
            passage=self.text,
            page=self.page,
            licence=self.licence,
        )


class Hit(Passage):
    score: float
