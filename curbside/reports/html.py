"""HTML reports. Each is one file that loads nothing, and all text in it is escaped."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from curbside.cases.faults import repaired
from curbside.cases.image_store import ImageStore
from curbside.cases.results import Result
from curbside.reports import NOTICE, outline, result_outline, wording
from curbside.tracing import invented

SORTABLE_SCRIPT = (Path(__file__).with_name("templates") / "sortable.js").read_text(encoding="utf-8")
# A terminal's escape sequences, other control characters, and halves of a character, which UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")

environment = Environment(
    loader=PackageLoader("curbside.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.globals |= {"wording": wording, "invented": invented, "outline": outline, "repaired": repaired}
environment.globals["result_outline"] = result_outline
environment.filters["pretty"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)


def printable(text: str) -> str:
    return re.sub(r"[\x0b\x0c]", "\n", _UNPRINTABLE.sub("", text))


def render(template: str, sortable: bool = False, **values: Any) -> str:
    """A `sortable` page holds the script that sorts tables, and its policy lets no other run."""
    script = SORTABLE_SCRIPT if sortable else ""
    values |= {"script": script, "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}
    return printable(environment.get_template(template).render(notice=NOTICE, data_url=data_url, **values))


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def image_ids(result: Result) -> list[str]:
    shown = [image.original or image.id for image in result.images + result.prior_images]
    return shown + [alike.image for alike in result.look_alikes]


def pictures_of(results: Sequence[Result], store: ImageStore) -> dict[str, str]:
    ids = [image for result in results for image in image_ids(result) if store.path(image).exists()]
    return {image: data_url(store.get(image).jpeg(900), "jpeg") for image in ids}


def consult_report(results: Sequence[Result], store: ImageStore) -> str:
    return render("consult.html", results=results, pictures=pictures_of(results, store))
