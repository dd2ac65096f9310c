"""Results and runs in a notebook."""

from html import escape
from pathlib import Path

from curbside.cases.image_store import ImageStore
from curbside.cases.results import Result
from curbside.config import load_config
from curbside.reports.html import consult_report


def framed(page: str) -> str:
    """A report in a frame of its own, so that its styles do not reach the notebook."""
    return f'<iframe sandbox srcdoc="{escape(page)}" style="width: 100%; height: 720px; border: 0"></iframe>'


def result_html(result: Result, home: Path | None) -> str:
    return framed(consult_report([result], ImageStore(home or load_config().home)))
