"""HTML reports. Each is one file that loads nothing, and all text in it is escaped."""

import base64
import json
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from curbside.cases.image_store import ImageStore
from curbside.cases.results import Result
from curbside.reports import NOTICE, marking, wording

environment = Environment(
    loader=PackageLoader("curbside.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.globals |= {"wording": wording, "marking": marking}
environment.filters["pretty"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)


def render(template: str, **values: Any) -> str:
    return environment.get_template(template).render(notice=NOTICE, data_url=data_url, **values)


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def image_ids(result: Result) -> list[str]:
    shown = [image.original or image.id for image in result.images + result.prior_images]
    return shown + [alike.image for alike in result.look_alikes]


def consult_report(results: Sequence[Result], store: ImageStore) -> str:
    ids = [image for result in results for image in image_ids(result) if store.path(image).exists()]
    pictures = {image: data_url(store.get(image).jpeg(900), "jpeg") for image in ids}
    return render("consult.html", results=results, pictures=pictures)
