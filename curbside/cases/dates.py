"""Dates as people write them."""

import datetime
import re

from dateutil import parser


def parse_date(text: str) -> datetime.date | None:
    """Read a date in any usual spelling, and refuse one like 03/02/2026 that has two readings."""
    text = text.strip()
    if not text:
        return None
    orders = (False,) if re.match(r"\d{4}", text) else (False, True)
    try:
        dates = {parser.parse(text, dayfirst=first, default=datetime.datetime(1, 1, 1)).date() for first in orders}
    except (ValueError, OverflowError):
        dates = set()
    if not dates or min(dates).year < 1900:
        raise ValueError(f"{text!r} is not a date; write it as YYYY-MM-DD")
    if len(dates) > 1:
        raise ValueError(f"{text!r} could be {min(dates)} or {max(dates)}; write it as YYYY-MM-DD")
    return dates.pop()
