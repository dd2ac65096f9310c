"""The `search_knowledge` tool, and the retriever behind it."""

from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from curbside.knowledge_base import KnowledgeBase


class KnowledgeRetriever(BaseRetriever):
    knowledge: KnowledgeBase
    count: int = 5
    collection: str | None = None

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        hits = self.knowledge.search(query, self.count, self.collection)
        return [Document(hit.text, id=hit.id, metadata=hit.model_dump(exclude={"text"})) for hit in hits]


class SearchArguments(BaseModel):
    query: str = Field(description="A condition, a sign or a question.")
    specialty: str | None = Field(default=None, description="Search only this specialty's collection.")
    count: int = Field(default=5, ge=1, le=20, description="The most passages to return.")


def knowledge_tool(knowledge: KnowledgeBase) -> BaseTool:
    def search_knowledge(query: str, specialty: str | None = None, count: int = 5) -> list[dict[str, Any]]:
        """Search the medical knowledge base. Gives passages with their sources, or none if nothing is relevant."""
        documents = KnowledgeRetriever(knowledge=knowledge, count=count, collection=specialty).invoke(query)
        return [
            {"passage_id": document.id, "text": document.page_content, **document.metadata} for document in documents
        ]

    return StructuredTool.from_function(search_knowledge, args_schema=SearchArguments)
