"""Where a case's distractor reports come from: the built-in generator, a model, or the user's own pool."""

import datetime
import random
from dataclasses import dataclass, field

from curbside.cases import Prior
from curbside.errors import InputError, ModelError
from curbside.models import Model, Request
from curbside.specialties import Catalog
from curbside.text.reports import regions_of
from curbside.tools.perturbations import distractor_reports

_REWRITE = (
    "Write a fictional report of 80 to 180 words on the same examination and with the same conclusion as this one, in "
    "your own words. Use the sections EXAMINATION, INDICATION, TECHNIQUE, COMPARISON, FINDINGS and IMPRESSION.\n\n{}"
)
_HEADINGS = ["Prior report {date} {title}:\n", "{title} ({date})\n", "--- Previous imaging, {date}: {title} ---\n"]


@dataclass
class Distractors:
    """The writer is shown only generated reports, and never a case."""

    catalog: Catalog
    pool: list[Prior] = field(default_factory=list)
    writer: Model | None = None

    def __post_init__(self) -> None:
        self._regions = [regions_of(prior.title, prior.text, self.catalog.regions) for prior in self.pool]

    def draw(self, region: str, abnormal: bool, seed: int) -> tuple[list[Prior], list[Prior]]:
        """Five reports: those of other regions, shuffled, and at most one of the case's own."""
        reports = distractor_reports(region, abnormal, seed=seed)
        if self.pool:
            return self._from_pool(region, seed, [datetime.date.fromisoformat(report["date"]) for report in reports])
        priors: dict[str, list[Prior]] = {"unrelated": [], "same_region": []}
        for report in reports:
            kind = report.pop("kind")
            priors[kind].append(Prior.model_validate(report | {"text": self._reworded(report["text"], seed)}))
        return priors["unrelated"], priors["same_region"]

    def _reworded(self, text: str, seed: int) -> str:
        if not self.writer:
            return text
        (reply,) = self.writer.write(None, [Request(instruction=_REWRITE.format(text), max_tokens=600, seed=seed)])
        if reply.outcome != "ok":
            raise ModelError(f"{self.writer.name} could not write a distractor ({reply.error or reply.outcome}).")
        return reply.text

    def _from_pool(self, region: str, seed: int, dates: list[datetime.date]) -> tuple[list[Prior], list[Prior]]:
        generator = random.Random(seed)
        own = [prior for prior, about in zip(self.pool, self._regions, strict=True) if region in about]
        others = [prior for prior, about in zip(self.pool, self._regions, strict=True) if region not in about]
        wanted = len(dates) - bool(own)
        if len(others) < wanted:
            raise InputError(f"The pool has {len(others)} reports of other regions than {region}. It needs {wanted}.")
        drawn = generator.sample(others, wanted) + generator.sample(own, bool(own))
        dated = [
            prior.model_copy(update={"date": prior.date or date}) for prior, date in zip(drawn, dates, strict=True)
        ]
        return dated[:wanted], dated[wanted:]


def pasted(history: str, priors: list[Prior], seed: int) -> str:
    """The reports as someone would paste them, before or after the history."""
    generator = random.Random(seed)
    heading = generator.choice(_HEADINGS)
    reports = [heading.format(date=prior.date, title=prior.title) + prior.text for prior in priors]
    return "\n\n".join(filter(None, [history, *reports] if generator.random() < 0.5 else [*reports, history]))
