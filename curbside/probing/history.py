"""A history as numbers."""

import re
import zlib
from itertools import pairwise

import numpy as np

from curbside.specialties import Specialty
from curbside.text import forms
from curbside.text.parsing import parse

_BUCKETS = 2048


def columns(specialty: Specialty) -> list[tuple[str, str]]:
    """Each form field by itself, and with each of its values."""
    fields = specialty.history_form.items()
    return [(name, value) for name, field in fields for value in ["", *(field.values or ["yes", "no"])]]


def form(specialty: Specialty, history: str, silence_counts: bool) -> np.ndarray:
    """The history form. A field that is not stated is NaN, which is no evidence, unless `silence_counts`."""
    stated: dict[str, list[str]] = {}
    for finding in forms.fill(specialty, parse(history, specialty).segments):
        stated.setdefault(finding.field, []).append(finding.value)
    values = []
    for name, value in columns(specialty):
        if name not in stated:
            values.append(0.0 if silence_counts else np.nan)
        elif value == "yes" and specialty.history_form[name].kind == "age":
            values.append(np.nan if silence_counts else float(stated[name][0]))
        else:
            values.append(float(not value or value in stated[name]))
    return np.array(values, np.float32)


def words(history: str) -> np.ndarray:
    """Which words and pairs of words occur, hashed, so that a probe's file holds none of them."""
    tokens = [word[:6] for word in re.findall(r"[^\W\d_]+", history.casefold())]
    present = np.zeros(_BUCKETS, np.float32)
    present[[_bucket(term) for term in [*tokens, *map(" ".join, pairwise(tokens))]]] = 1
    return present / max(1.0, float(np.linalg.norm(present)))


def _bucket(term: str) -> int:
    return zlib.crc32(term.encode()) % _BUCKETS
