"""The case as a reasoner is shown it, once the images have been read. Under the guard, no claim is in it."""

import math
import re
from typing import Any

from PIL import Image

from curbside.cases.evidence import ImageEvidence, Notes, Study, TextEvidence
from curbside.cases.pixels import Picture
from curbside.config import Config
from curbside.decision import Decision, Ledger
from curbside.readers.stated import shown
from curbside.tools import Toolkit

_MOST_SHOWN, _EDGE = 9, 768


def findings(images: ImageEvidence, text: TextEvidence, config: Config) -> dict[str, Any]:
    seen = [line.model_dump() for line in images.description] or {n: r.leaning for n, r in images.form.items()}
    facts = [fact.model_dump(include={"field", "value"}) for fact in text.form if fact.quote not in text.claims]
    return {"image_form": seen, "history_form": facts} | ({} if config.guard else {"history": text.history})


def material_for(
    notes: Notes, images: ImageEvidence, text: TextEvidence, ledger: Ledger, so_far: Decision, config: Config
) -> dict[str, Any]:
    """All that the synthesis sees beside the image."""
    brief, look = so_far.impression, ledger.look
    screened = [line for line in text.history.splitlines() if not any(c in line or line in c for c in text.claims)]
    names = {row.id: row.name for row in brief.findings}
    questions = shown(ledger.questions)
    for query, line in zip(ledger.questions, questions, strict=True):
        line["question"] = _without(query.text, text.claims)
        if query.asks_for_a_differential:
            line["options"] = []
    own = [(entry.query.text, entry.reasoners_read) for entry in ledger.entries.values()]
    material = findings(images, text, config) | {
        "blind_read": look
        and look.model_dump(include={"findings", "differential", "cannot_assess"}, exclude_defaults=True),
        "blind_answers": {question: read.votes[-1].answer for question, read in own if read and read.votes},
        "validated_readers": [
            {"reader": row.reader, "finding": row.name, "chance": round(row.probability or 0, 2), "grade": row.grade}
            | {"auroc": row.record.auroc}
            for row in brief.findings
            if row.record
        ],
        "readers_differential": {c.name: round(c.probability, 2) for c in brief.differential if c.probability},
        "image_check": ledger.image_check,
        "second_look": [second.model_dump() for second in ledger.second_looks],
        "history": " ".join(screened) if config.guard else notes.as_text(),
        "facts": text.facts,
        "earlier_reports": text.reports,
        "warning_signs": [
            sign.model_dump(include={"field", "quote", "source"}) for sign in text.emergency_signs + text.red_flags
        ],
        "shown_before_your_words": _opening(so_far, text),
        "a_note_disagrees_on": sorted({names.get(each.finding, each.finding) for each in so_far.discrepancies}),
        "other_agents": [remark.model_dump() for remark in ledger.remarks],
        "your_earlier_result": notes.earlier,
        "least_urgency": brief.urgency,
    }
    return {name: value for name, value in material.items() if value} | {"questions": questions}


def _opening(so_far: Decision, text: TextEvidence) -> str:
    """What code has written, with its checks of the note, and none of the note's own words."""
    said = f"{so_far.impression.summary} {so_far.impression.next_step}"
    quotes = {sign.quote for sign in text.emergency_signs + text.red_flags}
    return _without(re.sub(r': "[^"]*"', "", _without(said, list(quotes))), text.claims)


def _without(question: str, claims: list[str]) -> str:
    for claim in claims:
        question = question.replace(claim.rstrip("."), "")
    return question


def pictured(tools: Toolkit, study: Study) -> Picture | None:
    """A call takes one picture, so several are laid side by side. Of a long series, some are taken at even steps."""
    usable = study.usable_images
    pictures = [tools.picture(image) for image in usable[:: math.ceil(len(usable) / _MOST_SHOWN) or 1]]
    if len(pictures) < 2:
        return next(iter(pictures), None)
    columns = math.ceil(len(pictures) ** 0.5)
    sheet = Image.new("RGB", (columns * _EDGE, math.ceil(len(pictures) / columns) * _EDGE))
    for place, picture in enumerate(pictures):
        sheet.paste(picture.within(_EDGE), (place % columns * _EDGE, place // columns * _EDGE))
    return tools.picture(tools.images.add(pictures[0].derive(sheet)))
