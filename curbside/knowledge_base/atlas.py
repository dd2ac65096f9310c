"""The user's labelled images, searched by likeness.

They are other patients', so nothing is shown until it is asked for.
"""

import json
import time
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from curbside.cases.likeness import near_copies
from curbside.cases.results import LookAlike
from curbside.storage import Database, digest

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS images (
    image TEXT PRIMARY KEY, case_id TEXT, patient TEXT, collection TEXT, specialty TEXT, labels TEXT, encoder TEXT,
    vector BLOB, look BLOB, added REAL
)
"""
# Below this cosine, an image has only its kind in common with the case's, if that.
_LEAST = 0.4


class Atlas:
    def __init__(self, home: Path) -> None:
        self._db = Database(home / "atlas.sqlite", _SCHEMA, FORMAT_VERSION)

    def add(
        self,
        image: str,
        case_id: str,
        patient_id: str | None,
        collection: str,
        specialty: str,
        labels: Sequence[str],
        encoder: str,
        vector: np.ndarray,
        look: np.ndarray,
    ) -> None:
        unit = (vector / np.linalg.norm(vector)).astype(np.float32)
        about = (image, case_id, _hashed(patient_id), collection, specialty, json.dumps(labels))
        row = (*about, encoder, unit.tobytes(), look.tobytes(), time.time())
        self._db.query("INSERT OR REPLACE INTO images VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def own(self, case_id: str, patient_id: str | None, looks: Sequence[np.ndarray]) -> list[str]:
        """The patient's own images: those under this id, copies of these, and any other of the same patient."""
        rows = self._db.query("SELECT image, case_id, patient, look FROM images")
        stored = np.frombuffer(b"".join(row["look"] for row in rows), np.uint8)
        same = {int(index) for look in looks for index in near_copies(look, stored)}
        same |= {n for n, row in enumerate(rows) if row["case_id"] == case_id}
        patients = {rows[n]["patient"] for n in same} | {_hashed(patient_id), _hashed(case_id)}
        return [
            row["image"] for n, row in enumerate(rows) if n in same or (row["patient"] and row["patient"] in patients)
        ]

    def nearest(
        self, vectors: np.ndarray, encoder: str, specialty: str, count: int, excluded: Collection[str]
    ) -> list[LookAlike]:
        """The nearest to any of these vectors, with one image for each patient."""
        rows = self._db.query("SELECT * FROM images WHERE specialty = ? AND encoder = ?", (specialty, encoder))
        rows = [row for row in rows if row["image"] not in excluded]
        if not rows:
            return []
        stored = np.array([np.frombuffer(row["vector"], np.float32) for row in rows])
        likeness = (stored @ (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).T).max(1)
        found: dict[str, LookAlike] = {}
        for index in np.argsort(-likeness):
            row = rows[index]
            if likeness[index] < _LEAST or len(found) == count:
                break
            alike = LookAlike(
                image=row["image"],
                case_id=row["case_id"],
                labels=json.loads(row["labels"]),
                similarity=round(float(likeness[index]), 3),
            )
            found.setdefault(row["patient"] or row["image"], alike)
        return list(found.values())

    def collections(self) -> list[dict[str, object]]:
        rows = self._db.query(
            "SELECT collection, specialty, count(*) AS images FROM images GROUP BY 1, 2 ORDER BY 1, 2"
        )
        return [dict(row) for row in rows]

    def images(self) -> set[str]:
        return {row["image"] for row in self._db.query("SELECT image FROM images")}

    def remove(self, collection: str | None = None, case_id: str = "", before: float | None = None) -> set[str]:
        """Drop the entries that match all that is given, and return their images. A case's id may be a patient's."""
        where = (
            "WHERE collection = coalesce(?, collection) AND (? IN ('', case_id) OR patient = ?) "
            "AND added < coalesce(?, added + 1)"
        )
        given = (collection, case_id, _hashed(case_id), before)
        gone = {row["image"] for row in self._db.query(f"SELECT image FROM images {where}", given)}
        self._db.query(f"DELETE FROM images {where}", given)
        self._db.flush()
        return gone


def _hashed(patient_id: str | None) -> str | None:
    return digest(patient_id)[:32] if patient_id else None
