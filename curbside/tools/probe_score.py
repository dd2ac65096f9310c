"""The `probe_score` tool."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from curbside.cases.evidence import Query
from curbside.cases.image_store import ImageStore
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo
from curbside.readers.specialists import Specialists
from curbside.specialties import Catalog


class ProbeArguments(BaseModel):
    specialty: str = Field(description="The case's specialty.")
    questions: list[Query] = Field(description="The questions, each with its own id.")
    images: list[str] = Field(default=[], description="Ids of the images to read.")
    history: str = Field(default="", description="The history, which is read only when no image is given.")
    candidates: dict[str, list[str]] = Field(default={}, description="For an open question, the answers to rank.")
    headers: list[ImageInfo] = Field(default=[], description="What the images' files said of them, if it is known.")


def probe_tool(specialists: Specialists, store: ImageStore, catalog: Catalog) -> BaseTool:
    def probe_score(
        specialty: str,
        questions: list[Query],
        images: list[str] | None = None,
        history: str = "",
        candidates: dict[str, list[str]] | None = None,
        headers: list[ImageInfo] | None = None,
    ) -> dict[str, Any]:
        """Probabilities from the probe or specialist reader with the best record. Other questions are left out."""
        known = {info.id: info for info in headers or []}
        stored = [store.get(image) for image in images or []]
        pictures = [Picture(picture.image, known.get(picture.info.id, picture.info)) for picture in stored]
        queries = [q.model_copy(update={"drafts": (candidates or {}).get(q.id, q.drafts)}) for q in questions]
        reads = specialists.read(pictures, history, queries, catalog.get(specialty))
        return {name: read.model_dump(exclude_defaults=True) for name, read in reads.items()}

    return StructuredTool.from_function(probe_score, args_schema=ProbeArguments)
