"""The case as a reasoner is shown it, once the images have been read."""

from typing import Any

from curbside.cases.evidence import ImageEvidence, TextEvidence


def findings(images: ImageEvidence, text: TextEvidence, guarded: bool) -> dict[str, Any]:
    """The case as the later calls see it. Under the guard, no claim about the image is in it."""
    seen = [line.model_dump() for line in images.description] or {n: r.leaning for n, r in images.form.items()}
    facts = [
        {"field": finding.field, "value": finding.value} for finding in text.form if finding.quote not in text.claims
    ]
    return {"image_form": seen, "history_form": facts} | ({} if guarded else {"history": text.history})
