"""Finding and fetching studies in a PACS. Nothing is ever sent to it, and no file is written."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from urllib.parse import quote

from pydicom import Dataset, dcmread, uid
from pydicom.datadict import keyword_dict
from pydicom.pixels import get_decoder

from curbside.cases.study import MAX_FILES, HeldStudy, StudyFile
from curbside.config import Config
from curbside.errors import CurbsideError, InputError
from curbside.integrations.dicomweb import DicomWeb, PacsRefusal
from curbside.storage import digest

_KEYWORDS = {keyword.casefold(): keyword for keyword in keyword_dict}
# Azure gives it only if it is asked for.
_COUNT = "NumberOfStudyRelatedInstances"


@dataclass(frozen=True)
class Listed:
    """A study as a search gives it. `instances` is 0 if the PACS does not say."""

    uid: str
    accession: str = ""
    instances: int = 0

    @property
    def case_id(self) -> str:
        """The same for the same study, so that it can be purged. It is all of the UID that reaches a trace."""
        return f"study-{digest(self.uid)[:10]}"


@dataclass(frozen=True)
class SearchResult:
    """`doubts` are reasons to think that studies are missing. `notes` tell of any that may not belong."""

    studies: list[Listed]
    doubts: list[str]
    notes: list[str]


class Pacs:
    def __init__(self, url: str, config: Config) -> None:
        self._server = DicomWeb(url, config)

    def search(self, query: Mapping[str, str]) -> SearchResult:
        """`query` maps DICOM keywords to values."""
        if unknown := [key for key in query if key.casefold() not in _KEYWORDS]:
            raise InputError(f"{unknown[0]!r} is no DICOM keyword. Try StudyDate, ModalitiesInStudy or PatientID.")
        filters = {_KEYWORDS[key.casefold()]: value for key, value in query.items()}
        rows, doubts = self._studies(filters)
        if withheld := self._withheld(filters, rows):
            rows += withheld
            doubts.append(
                f"{self._server.name} left out matches that a narrower search found, so it may cap its lists."
            )
        notes = []
        for keyword, wanted in filters.items():
            if others := sum(not _matches(row, keyword, wanted) for row in rows):
                notes.append(f"The PACS may have ignored {keyword}. Studies here that show no match for it: {others}.")
        return SearchResult([_listed(row) for row in rows], doubts, notes)

    def _studies(self, filters: dict[str, str]) -> tuple[list[Dataset], list[str]]:
        return self._server.search("studies", "StudyInstanceUID", filters | {"includefield": _COUNT})

    def _withheld(self, filters: dict[str, str], rows: list[Dataset]) -> list[Dataset]:
        """Orthanc stops at its limit with no warning. Each half of the same search has room for what it left out."""
        times = sorted(str(row.StudyTime) for row in rows if row.get("StudyTime"))
        if len(times) < 2 or "StudyTime" in filters:
            return []
        middle, halves = times[(len(times) - 1) // 2], []
        with suppress(PacsRefusal):  # not every server can search by time
            for span in (f"-{middle}", f"{middle}-"):
                halves += self._studies(filters | {"StudyTime": span})[0]
        known = {row.StudyInstanceUID for row in rows}
        return list({row.StudyInstanceUID: row for row in halves if row.StudyInstanceUID not in known}.values())

    def study(self, study: Listed) -> HeldStudy:
        """Its headers come now. Only the images that are read are fetched, when they are."""
        if not re.fullmatch(r"\d+(?:\.\d+)+", study.uid):
            raise InputError("A study's UID is numbers with dots between them.")
        headers = self._headers(f"studies/{study.uid}")
        if len(headers) > MAX_FILES:
            raise InputError(f"{study.case_id}: holds over {MAX_FILES:,} files.")
        fetch = cache(self._file)

        def member(number: int, header: Dataset) -> StudyFile:
            series, instance = _in_url(header, "SeriesInstanceUID"), _in_url(header, "SOPInstanceUID")
            path = f"studies/{study.uid}/series/{series}/instances/{instance}"
            return StudyFile(f"{study.case_id}, file {number}", lambda: io.BytesIO(fetch(path)), header)

        return HeldStudy(study.case_id, [member(number, header) for number, header in enumerate(headers, 1)])

    def _headers(self, study: str) -> list[Dataset]:
        try:
            return self._server.metadata(study)
        except PacsRefusal:  # AWS HealthImaging has the metadata of a series, and not of a study
            series, doubts = self._server.search(f"{study}/series", "SeriesInstanceUID", {})
            if not series:
                raise
        if doubts:
            raise CurbsideError(f"Some of the study's series may be missing. {doubts[0]}")
        headers = []
        for row in series:
            headers += self._server.metadata(f"{study}/series/{_in_url(row, 'SeriesInstanceUID')}")
        return headers

    def _file(self, path: str) -> bytes:
        """As it is stored, unless only the PACS can decompress it."""
        stored = None
        with suppress(PacsRefusal):
            stored = self._server.file(path, "*")
        if stored and _has_decoder(stored):
            return stored
        try:
            return self._server.file(path, uid.ExplicitVRLittleEndian)
        except PacsRefusal:
            if not stored:
                raise
            return stored  # reading it then says which decoder it needs


def _has_decoder(file: bytes) -> bool:
    """The decoders that Curbside installs claim JPEG Extended, and fail on its 12-bit form."""
    syntax = dcmread(io.BytesIO(file), force=True, stop_before_pixels=True).file_meta.get("TransferSyntaxUID")
    try:
        return not syntax or (syntax != uid.JPEGExtended12Bit and get_decoder(syntax).is_available)
    except NotImplementedError:
        return False


def _in_url(header: Dataset, keyword: str) -> str:
    return quote(str(header.get(keyword)), safe="")


def _listed(row: Dataset) -> Listed:
    count = row.get(_COUNT)
    accession = str(row.get("AccessionNumber") or "")
    return Listed(str(row.StudyInstanceUID), accession, int(count) if isinstance(count, int) else 0)


def _matches(row: Dataset, keyword: str, wanted: str) -> bool:
    """Roughly as DICOM matches. Servers differ in the details, so no study is ever dropped by this."""
    if keyword not in row:
        return False
    element = row[keyword]
    values = [str(value).casefold() for value in (element.value if element.VM > 1 else [element.value])]
    if element.VR in ("DA", "TM", "DT") and "-" in wanted:
        low, _, high = wanted.partition("-")
        return any(low <= value and value[: len(high)] <= high for value in values)
    patterns = re.split(r"[,\\]", wanted.casefold())
    return any(fnmatchcase(value, pattern) for value in values for pattern in patterns)
