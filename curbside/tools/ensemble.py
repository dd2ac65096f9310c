"""The `ensemble_predict` tool."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from curbside.cases.image_store import ImageStore
from curbside.config import Member
from curbside.errors import InputError
from curbside.models import Models
from curbside.readers.panel import PanelQuestion, PanelReader


class EnsembleArguments(BaseModel):
    images: list[str] = Field(description="Ids of the case's images. With none, the panel answers from text alone.")
    questions: list[PanelQuestion] = Field(
        description="The questions, each with its own id. No options means open-ended."
    )
    members: list[str] | None = Field(default=None, description="Ask only these members of the panel.")


def ensemble_tool(models: Models, store: ImageStore) -> BaseTool:
    def ensemble_predict(
        images: list[str], questions: list[PanelQuestion], members: list[str] | None = None
    ) -> dict[str, Any]:
        """Ask the panel of vision-language models. Gives each model's vote, merged across images, and their mean."""
        panel: list[Member] = [member for member in models.config.panel if not members or member.model in members]
        if not panel:
            raise InputError(f"None of {members} is on the panel.")
        reads = PanelReader(models, panel).ask([store.get(image) for image in images] or [None], questions)
        return {name: read.model_dump() for name, read in reads.items()}

    return StructuredTool.from_function(ensemble_predict, args_schema=EnsembleArguments)
