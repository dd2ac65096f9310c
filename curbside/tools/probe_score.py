"""The `probe_score` tool."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from curbside.cases.evidence import Query, Read
from curbside.cases.image_store import ImageStore
from curbside.cases.results import ProbeScore
from curbside.errors import describe
from curbside.probing.features import Features, Subject
from curbside.probing.store import ProbeStore
from curbside.readers.probe import Declined, labels_for, read_with
from curbside.specialties import Catalog


class ProbeArguments(BaseModel):
    specialty: str = Field(description="The case's specialty.")
    questions: list[Query] = Field(description="The questions, each with its own id.")
    images: list[str] = Field(default=[], description="Ids of the images to read.")
    history: str = Field(default="", description="The history, which is read only when no image is given.")
    candidates: dict[str, list[str]] = Field(default={}, description="For an open question, the answers to rank.")


def probe_tool(fitted: ProbeStore, features: Features, store: ImageStore, catalog: Catalog) -> BaseTool:
    def probe_score(
        specialty: str,
        questions: list[Query],
        images: list[str] | None = None,
        history: str = "",
        candidates: dict[str, list[str]] | None = None,
    ) -> dict[str, Any]:
        """Calibrated probabilities from fitted probes. A question that no probe knows is left out of the reply."""
        pictures, field = [store.get(image) for image in images or []], catalog.get(specialty)
        subject = Subject(history="" if pictures else history, specialty=field)
        probes = [probe for probe in fitted.probes() if probe.sources(bool(pictures))]
        # A probe for this very question comes before one for any question of its form.
        probes.sort(key=lambda probe: probe.card.target.scope != "question")
        reads = {}
        for query in questions:
            drafts, declined, read = (candidates or {}).get(query.id, []), [], Read()
            for probe in (
                p for p in probes if labels_for(p.card.target, query, field) is not None and (query.options or drafts)
            ):
                try:
                    read = read_with(probe, features, query, subject, pictures, drafts)
                    break
                except Exception as error:  # a probe's fault, whatever it is, leaves the question to the panel
                    cause = describe(error) if isinstance(error, Declined) else f"it failed ({describe(error)})"
                    declined.append(
                        ProbeScore(name=probe.card.name, reads="image" if pictures else "history", declined=cause)
                    )
            read.probes += declined
            if read.probes:
                reads[query.id] = read.model_dump(exclude_defaults=True)
        return reads

    return StructuredTool.from_function(probe_score, args_schema=ProbeArguments)
