"""The tools of one configuration."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from langchain_core.tools import BaseTool, StructuredTool

from curbside.cases.evidence import Query, Read
from curbside.cases.image_store import ImageStore
from curbside.cases.images import read_image
from curbside.cases.lettering import without_lettering
from curbside.cases.objects import picture_of
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo
from curbside.config import ConfigLike, WritingAgent, load_config
from curbside.errors import ModelError
from curbside.knowledge_base import Hit, KnowledgeBase
from curbside.models import Models, encoders
from curbside.models.hub import locate
from curbside.probing.features import EMBEDDER, Features
from curbside.probing.store import ProbeStore
from curbside.readers.local import LocalRecords
from curbside.readers.panel import PanelQuestion, PanelReader
from curbside.readers.reasoner import ReasonerReader
from curbside.readers.specialists import Specialists
from curbside.readers.writer import Writer
from curbside.specialties import Catalog
from curbside.storage import digest
from curbside.text.parsing import parse
from curbside.text.reader import SHIPPED, TextReader, read_card
from curbside.text.signs import Signs, signs_in
from curbside.tools.imaging import ImageTools
from curbside.tools.perturbations import perturbation_tools
from curbside.tools.reading import ReadingTools


class Toolkit:
    """Give `get_tools()` to your own agent, and name images to it by the ids from `add_image`."""

    def __init__(self, config: ConfigLike = None) -> None:
        self.config = load_config(config)
        self.images = ImageStore(self.config.home)
        self.catalog = Catalog(self.config.specialties)
        self.models = Models(self.config)
        self.knowledge = KnowledgeBase(self.config)
        self.probes = ProbeStore(self.config)
        self.features = Features(self.models)
        self.panel, self.specialists = PanelReader(self.models), Specialists(self.probes, self.features)
        reading = ReadingTools(self.images, self.catalog, self.models, self.specialists, self.knowledge)
        imaging = ImageTools(self.images, self.config.device)
        functions: list[Callable[..., Any]] = [reading.ensemble_predict, reading.probe_score, reading.search_knowledge]
        functions += [imaging.zoom_image, imaging.perturb_image, imaging.check_image, imaging.repair_image]
        tools = map(StructuredTool.from_function, functions)
        self.tools = {tool.name: tool for tool in tools} | perturbation_tools()

    @property
    def shelf(self) -> ProbeStore:
        """The released name of `probes`."""
        return self.probes

    def identity(self) -> str:
        """A digest of the settings, probes and local records that decide a read."""
        records = [record.model_dump() for record in LocalRecords(self.config).all()]
        return digest([self.config.deciding(), [probe.identity for probe in self.probes.probes()], records])

    def get_tools(self) -> list[BaseTool]:
        return list(self.tools.values())

    def add_image(self, path: Any) -> ImageInfo:
        """From a path, bytes, a PIL image, a NumPy array or a pydicom data set."""
        return self.images.add(read_image(path) if isinstance(path, Path | str) else picture_of(path))

    def store_blind(self, picture: Picture) -> ImageInfo:
        """A read is blind only if no text reaches it through the pixels either."""
        given = self.images.add(picture)
        if not (self.config.guard and self.config.hide_lettering) or given.unusable:
            return given
        return self.images.add(without_lettering(picture))

    def picture(self, info: ImageInfo) -> Picture:
        """The stored pixels, with what their file's header said."""
        return Picture(self.images.get(info.id).image, info)

    def writer(self, agent: WritingAgent) -> Writer:
        name = self.config.writer(agent)
        model = self.models.get(name) if name else None
        return Writer(agent, model, self.config.tool_budget, self.config.prompts.get(agent, ""))

    def reasoner(self, agent: WritingAgent) -> ReasonerReader | None:
        if not self.config.writer(agent):
            return None
        return ReasonerReader(self.writer(agent), self.config)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """The unit vectors of the model under the text reader."""

        def compute() -> np.ndarray:
            return encoders.embed(EMBEDDER, self.config.device, texts)

        key = digest([EMBEDDER, locate(EMBEDDER).revision, list(texts)])
        return self.models.cache.array(None, key, compute) if self.models.cache else compute()

    def text_reader(self) -> TextReader | None:
        """The trained reader of histories and questions, unless it is turned off. Its model loads when first used."""
        if not self.config.interpret_by_model:
            return None
        folder = self.config.text_reader or SHIPPED
        card = read_card(folder)
        return TextReader(card, partial(encoders.classify, card.base, folder), self.embed)

    def signs_in(self, text: str, specialty: str) -> Signs:
        """For a text that gets no consult, and so no warning if the model cannot load."""
        spec = self.catalog.get(specialty)
        try:
            document = parse(text, spec, self.text_reader())
        except ModelError:
            document = parse(text, spec)
        return signs_in(text, document.segments, spec)

    def call(self, tool: str, **arguments: Any) -> Any:
        return self.tools[tool].invoke(arguments)

    def derive(self, tool: str, image: ImageInfo, **arguments: Any) -> ImageInfo:
        """`zoom_image` or `perturb_image`, typed."""
        return ImageInfo.model_validate(self.call(tool, image=image.id, header=image.model_dump(), **arguments))

    def ask_panel(
        self, images: Sequence[str], questions: Sequence[PanelQuestion], lead_only: bool = False
    ) -> dict[str, Read]:
        """`ensemble_predict`, typed. The lead is the panel's first member."""
        if not questions or not self.config.uses_panel:
            return {question.id: Read() for question in questions}
        reads = self.call(
            "ensemble_predict",
            images=list(images),
            questions=[question.model_dump(exclude_defaults=True) for question in questions],
            members=[self.config.panel[0].model] if lead_only else None,
        )
        return {name: Read.model_validate(read) for name, read in reads.items()}

    def ask_probes(self, specialty: str, queries: Sequence[Query], **subject: Any) -> dict[str, Read]:
        """`probe_score`, typed. It is called only for questions that some reader supports."""
        field, image = self.catalog.get(specialty), bool(subject.get("images"))
        readers = self.specialists.all(image)
        known = [q.model_dump(exclude_defaults=True) for q in queries if any(r.supports(q, field) for r in readers)]
        reads = self.call("probe_score", specialty=specialty, questions=known, **subject) if known else {}
        return {name: Read.model_validate(read) for name, read in reads.items()}

    def search(self, query: str, specialty: str, count: int) -> list[Hit]:
        """`search_knowledge`, typed."""
        hits = self.call("search_knowledge", query=query, specialty=specialty, count=count)
        return [Hit.model_validate(hit) for hit in hits]
