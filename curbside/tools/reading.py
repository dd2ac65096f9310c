"""The tools that ask the panel, the specialist readers and the literature."""

from dataclasses import dataclass
from typing import Annotated, Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field

from curbside.cases.evidence import Query
from curbside.cases.image_store import ImageStore
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo
from curbside.errors import InputError
from curbside.knowledge_base import KnowledgeBase
from curbside.models import Models
from curbside.readers.panel import PanelQuestion, PanelReader
from curbside.readers.specialists import Specialists
from curbside.specialties import Catalog


class KnowledgeRetriever(BaseRetriever):
    knowledge: KnowledgeBase
    count: int = 5
    collection: str | None = None

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        hits = self.knowledge.search(query, self.count, self.collection)
        return [Document(hit.text, id=hit.id, metadata=hit.model_dump(exclude={"text"})) for hit in hits]


@dataclass(frozen=True)
class ReadingTools:
    store: ImageStore
    catalog: Catalog
    models: Models
    specialists: Specialists
    knowledge: KnowledgeBase

    def ensemble_predict(
        self,
        images: Annotated[list[str], "Ids of the case's images. With none, the panel answers from text alone."],
        questions: Annotated[list[PanelQuestion], "The questions, each with its own id. No options means open-ended."],
        members: Annotated[list[str] | None, "Ask only these members of the panel."] = None,
    ) -> dict[str, Any]:
        """Ask the panel of vision-language models. Gives each model's vote, merged across images, and their mean."""
        panel = [member for member in self.models.config.panel if not members or member.model in members]
        if not panel:
            raise InputError(f"None of {members} is on the panel.")
        reads = PanelReader(self.models, panel).ask([self.store.get(image) for image in images] or [None], questions)
        return {name: read.model_dump() for name, read in reads.items()}

    def probe_score(
        self,
        specialty: Annotated[str, "The case's specialty."],
        questions: Annotated[list[Query], "The questions, each with its own id."],
        images: Annotated[list[str] | None, "Ids of the images to read."] = None,
        history: Annotated[str, "The history, which is read only when no image is given."] = "",
        candidates: Annotated[dict[str, list[str]] | None, "For an open question, the answers to rank."] = None,
        headers: Annotated[list[ImageInfo] | None, "What the images' files said of them, if it is known."] = None,
    ) -> dict[str, Any]:
        """Probabilities from the probe or specialist reader with the best record. Other questions are left out."""
        known = {info.id: info for info in headers or []}
        stored = [self.store.get(image) for image in images or []]
        pictures = [Picture(picture.image, known.get(picture.info.id, picture.info)) for picture in stored]
        queries = [q.model_copy(update={"drafts": (candidates or {}).get(q.id, q.drafts)}) for q in questions]
        reads = self.specialists.read(pictures, history, queries, self.catalog.get(specialty))
        return {name: read.model_dump(exclude_defaults=True) for name, read in reads.items()}

    def search_knowledge(
        self,
        query: Annotated[str, "A condition, a sign or a question."],
        specialty: Annotated[str | None, "Search only this specialty's collection."] = None,
        count: Annotated[int, Field(ge=1, le=20), "The most passages to return."] = 5,
    ) -> list[dict[str, Any]]:
        """Search the medical knowledge base. Gives passages with their sources, or none if nothing is relevant."""
        found = KnowledgeRetriever(knowledge=self.knowledge, count=count, collection=specialty).invoke(query)
        return [{"passage_id": document.id, "text": document.page_content, **document.metadata} for document in found]
