"""Building a text reader: its weights, and then its thresholds and record, from histories that it was not fitted on."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from curbside.errors import InputError
from curbside.fitting.text_reader import BASE, fine_tune
from curbside.models import encoders
from curbside.storage import read_text, write_atomically
from curbside.text.marks import read_examples
from curbside.text.reader import EXAMPLES, ReaderCard, TextReader, views
from curbside.text.sentences import split
from curbside.text.signs import table

# The shares of errors that count as equally bad. A threshold makes the least of their sum, each over its share.
_MISSED, _FALSE_FLAGS = 0.03, 0.08
_UNDER_CALLED, _FALSE_EMERGENCIES, _OVER_CALLED = 0.06, 0.01, 0.3
_TRIED = np.arange(0.4, 0.81, 0.05).round(2)


def build_reader(folder: Path, more: Sequence[Path] = ()) -> ReaderCard:
    """From the examples that ship, and any `more`."""
    if missing := [path for path in more if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    examples = read_examples([EXAMPLES, *more])
    folder.mkdir(parents=True, exist_ok=True)
    fine_tune(examples, folder / "reader.safetensors")
    return write_card(folder, len(examples))


def write_card(folder: Path, examples: int) -> ReaderCard:
    """A maximum over many sentences creeps up, so the thresholds are chosen on whole histories."""
    card = ReaderCard(
        name="text-reader-" + hashlib.sha256((folder / "reader.safetensors").read_bytes()).hexdigest()[:8],
        base=BASE,
        red_flags=list(table()["red_flags"]),
        emergencies=list(table()["emergencies"]),
        examples=examples,
        thresholds={"sign": 0.5, "emergency": 0.5, "foreign": 0.5, "intent": 0.5},
    )
    reader = TextReader(card, partial(encoders.classify, BASE, folder), partial(encoders.embed, BASE, "cpu"))
    histories = list(map(json.loads, read_text(EXAMPLES / "held-out" / "histories.jsonl").splitlines()))
    scores = [reader.signs([view.text for view in views(split(history["text"]))]) for history in histories]
    sign, emergency = np.array([[max(s.sign for s in each), max(s.emergency for s in each)] for each in scores]).T
    urgency = np.array([history["urgency"] for history in histories])
    well, flags, urgent = (urgency == name for name in ("well", "red flag", "emergency"))

    def flag_cost(at: float) -> float:
        return (sign[~well] < at).mean() / _MISSED + (sign[well] >= at).mean() / _FALSE_FLAGS

    def emergency_cost(at: float) -> float:
        over = (emergency[well] >= at).mean() / _FALSE_EMERGENCIES + (emergency[flags] >= at).mean() / _OVER_CALLED
        return (emergency[urgent] < at).mean() / _UNDER_CALLED + over

    card.thresholds |= {"sign": float(min(_TRIED, key=flag_cost)), "emergency": float(min(_TRIED, key=emergency_cost))}
    called = emergency >= card.thresholds["emergency"]
    flagged = called | (sign >= card.thresholds["sign"])
    shares = {
        "sick flagged": flagged[~well],
        "emergencies called so": called[urgent],
        "red flags called emergencies": called[flags],
        "well flagged": flagged[well],
        "well called emergencies": called[well],
    }
    card.record = {"histories": len(histories)} | {name: round(float(hit.mean()), 3) for name, hit in shares.items()}
    write_atomically(folder / "reader.json", card.model_dump_json(indent=1) + "\n")
    return card
