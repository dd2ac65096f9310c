"""HTML reports. Each is one file that loads nothing, and all text in it is escaped."""

import base64
import io
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from curbside.cases.image_store import ImageStore
from curbside.cases.results import Result
from curbside.reports import NOTICE

_environment = Environment(
    loader=PackageLoader("curbside.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(notice=NOTICE, **values)


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def consult_report(results: Sequence[Result], store: ImageStore) -> str:
    pictures = {}
    for info in (info for result in results for info in result.images):
        image, buffer = store.get(info.id).image.copy(), io.BytesIO()
        image.thumbnail((900, 900))
        image.save(buffer, "JPEG", quality=90)
        pictures[info.id] = data_url(buffer.getvalue(), "jpeg")
    return render("consult.html", results=results, pictures=pictures)
