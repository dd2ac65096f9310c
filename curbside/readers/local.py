"""Records that were measured on the user's own patients. One takes the place of the reader's own."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy.special import expit, logit

from curbside.cases.evidence import Query, Read
from curbside.cases.results import Record
from curbside.config import Config
from curbside.errors import InputError
from curbside.probing.conformal import floors
from curbside.readers.records import operating_point
from curbside.storage import check_format, digest, private_dir, write_atomically

FORMAT_VERSION = 1


class Calibration(BaseModel):
    """A line in log-odds, and the calibrated scores of the patients that it was fitted on, for the thresholds."""

    weight: float
    bias: float
    present: list[float]
    absent: list[float]

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.weight * log_odds(scores) + self.bias)

    def floors(self, risk: float, sensitivity: float | None = None) -> np.ndarray:
        """For no, then yes."""
        yes, labels = np.array(self.absent + self.present), np.repeat([0, 1], [len(self.absent), len(self.present)])
        return floors(np.c_[1 - yes, yes], labels, [risk, 1 - sensitivity if sensitivity else risk])


class LocalRecord(BaseModel):
    """`identity` changes with the reader's weights, after which the record no longer holds.

    `sensitivity` is the operating point that the user chose. With none, it follows the setting `risk`.
    """

    format_version: int = FORMAT_VERSION
    reader: str
    identity: str
    finding: str
    adopted: str
    record: Record
    calibration: Calibration | None = None
    sensitivity: float | None = None


def log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(np.clip(scores, 1e-6, 1 - 1e-6))


def finding_of(query: Query) -> str:
    """The id of the specialty's question, else the question's own words."""
    return query.template or query.text.casefold()


class LocalRecords:
    """A file for each reader and finding, read afresh so that a running server follows an adoption."""

    def __init__(self, config: Config) -> None:
        self.folder, self._risk = config.records or config.home / "records", config.risk

    def all(self) -> list[LocalRecord]:
        return sorted(map(_load, self.folder.glob("*.json")), key=lambda local: (local.reader, local.finding))

    def get(self, reader: str, identity: Callable[[], str], query: Query) -> LocalRecord | None:
        local = self.stored(reader, query)
        return local if local and local.identity == identity() else None

    def stored(self, reader: str, query: Query) -> LocalRecord | None:
        """Whether or not the reader has changed since."""
        path = self._path(reader, finding_of(query))
        return _load(path) if query.yes_no and path.exists() else None

    def save(self, local: LocalRecord) -> None:
        private_dir(self.folder)
        write_atomically(self._path(local.reader, local.finding), local.model_dump_json(indent=1))

    def remove(self, reader: str | None, finding: str | None = None) -> list[LocalRecord]:
        """Those of one reader, or with None all."""
        gone = [r for r in self.all() if reader in (None, r.reader) and finding in (None, r.finding)]
        for local in gone:
            self._path(local.reader, local.finding).unlink()
        return gone

    def applied(self, local: LocalRecord, query: Query, read: Read) -> Read:
        """The read with the local record, calibration and thresholds."""
        read = read.model_copy(update={"record": local.record})
        yes, no = query.option("yes"), query.option("no")
        if local.calibration and yes and no and read.probabilities:
            p = float(local.calibration.probability(np.array(read.probabilities[yes])))
            read.probabilities, read.calibrated, read.local = {yes: p, no: 1 - p}, True, True
            lowest = local.calibration.floors(self._risk, local.sensitivity).tolist()
            read.floors = read.floors_with_history = dict(zip((no, yes), lowest, strict=True))
            missed = 1 - local.sensitivity if local.sensitivity else self._risk
            read.operating_point = operating_point(query, read.floors, missed)
        return read

    def _path(self, reader: str, finding: str) -> Path:
        return self.folder / f"{digest([reader, finding])[:16]}.json"


def _load(path: Path) -> LocalRecord:
    """A damaged record stops the consult, since without it a reader that failed here would answer again."""
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        check_format(path, stored["format_version"], FORMAT_VERSION)
        return LocalRecord.model_validate(stored)
    except (OSError, KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError, ValidationError):
        raise InputError(f"{path}: this local record is damaged. Delete it, and validate its reader again.") from None
