"""Finding and fetching studies over DICOMweb. Nothing is ever sent to the PACS, and no file is written."""

import io
import logging
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from urllib.parse import urlsplit

import requests
from dicomweb_client.api import DICOMwebClient
from pydicom import Dataset
from pydicom.datadict import keyword_dict

from curbside.cases.study import MAX_FILES, HeldStudy, StudyFile
from curbside.config import Config
from curbside.errors import CurbsideError, InputError, StopRun
from curbside.models.remote.endpoint import check_host, is_loopback
from curbside.storage import digest

_PAGE = 200
_KEYWORDS = {keyword.casefold(): keyword for keyword in keyword_dict}
_SIGN_IN = "Set CURBSIDE_PACS_TOKEN, or CURBSIDE_PACS_USER and CURBSIDE_PACS_PASSWORD."


class PacsDown(StopRun):
    """The PACS does not answer, or does not let us in."""


@dataclass(frozen=True)
class Listed:
    """A study as a search gives it."""

    uid: str
    accession: str = ""
    instances: int = 0

    @property
    def case_id(self) -> str:
        """The same for the same study, so that it can be purged. It is all of the UID that reaches a trace."""
        return f"study-{digest(self.uid)[:10]}"


class Pacs:
    def __init__(self, url: str, config: Config) -> None:
        self.host = _host_of(url)
        check_host("A search of the PACS", self.host, config.allow_remote)
        session = requests.Session()
        session.max_redirects, session.trust_env = 0, not is_loopback(self.host)
        if token := os.environ.get("CURBSIDE_PACS_TOKEN", "").strip():
            session.headers["Authorization"] = f"Bearer {token}"
        elif user := os.environ.get("CURBSIDE_PACS_USER"):
            session.auth = (user, os.environ.get("CURBSIDE_PACS_PASSWORD", ""))
        logging.getLogger("dicomweb_client").setLevel(logging.CRITICAL)  # it logs UIDs
        self._client = DICOMwebClient(url.rstrip("/"), session, permissive_uid=True, timeout=config.remote.timeout)
        self._client.set_http_retry_params(max_attempts=config.remote.retries + 1, wait_exponential_multiplier=250)

    def search(self, query: Mapping[str, str]) -> list[Listed]:
        """`query` maps DICOM keywords to values."""
        if unknown := [key for key in query if key.casefold() not in _KEYWORDS]:
            raise InputError(f"{unknown[0]!r} is no DICOM keyword. Try StudyDate, ModalitiesInStudy or PatientID.")
        filters = {_KEYWORDS[key.casefold()]: value for key, value in query.items()}
        found: dict[str, Listed] = {}
        while True:
            with self._asking():
                page = self._client.search_for_studies(limit=_PAGE, offset=len(found), search_filters=filters)
                listed = [_listed(_header(row)) for row in page]
            if all(study.uid in found for study in listed):  # the last page, or a server that ignores the offset
                return list(found.values())
            found |= {study.uid: study for study in listed}

    def study(self, study: Listed) -> HeldStudy:
        """Its headers come now. Only the images that are read are fetched, when they are."""
        if not re.fullmatch(r"\d+(?:\.\d+)+", study.uid):
            raise InputError("A study's UID is numbers with dots between them.")
        with self._asking():
            headers = [_header(row) for row in self._client.retrieve_study_metadata(study.uid)[: MAX_FILES + 1]]
        if len(headers) > MAX_FILES:
            raise InputError(f"{study.case_id}: holds over {MAX_FILES:,} files.")
        fetch = cache(partial(self._instance, study.uid))

        def member(number: int, header: Dataset) -> StudyFile:
            place = str(header.get("SeriesInstanceUID")), str(header.get("SOPInstanceUID"))
            return StudyFile(f"{study.case_id}, file {number}", lambda: io.BytesIO(fetch(*place)), header)

        return HeldStudy(study.case_id, [member(number, header) for number, header in enumerate(headers, 1)])

    def _instance(self, study: str, series: str, instance: str) -> bytes:
        with self._asking():
            self._client.retrieve_instance(study, series, instance).save_as(file := io.BytesIO())
        return file.getvalue()

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """The libraries' own messages hold UIDs and header values, so none is passed on."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                yield
        except requests.HTTPError as error:
            status = error.response.status_code
            if status in (401, 403):
                raise PacsDown(f"The PACS at {self.host} answered {status}. {_SIGN_IN}") from None
            hint = " It has no such study, or the URL is not its DICOMweb root." if status == 404 else ""
            raise CurbsideError(f"The PACS at {self.host} answered {status}.{hint}") from None
        except requests.TooManyRedirects:
            raise PacsDown(f"The PACS at {self.host} redirects, which is not followed. Give its final URL.") from None
        except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
            raise PacsDown(f"The PACS at {self.host} did not answer ({type(error).__name__}).") from None
        except Exception as error:  # a reply that is not DICOMweb raises every kind of error
            raise CurbsideError(f"The PACS at {self.host} gave no usable reply ({type(error).__name__}).") from None


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not {"@", "\\"} & set(url):
            return parts.hostname
    except ValueError:
        pass
    raise InputError(f"Give the PACS as its DICOMweb root, such as http://localhost:8042/dicom-web. {_SIGN_IN}")


def _header(row: dict) -> Dataset:
    """Private and bulk values are of no use here, and are the likeliest to be malformed."""
    public = {tag: value for tag, value in row.items() if not int(tag[:4], 16) % 2 and "BulkDataURI" not in value}
    return Dataset.from_json(public, bulk_data_uri_handler=lambda *_: None)


def _listed(header: Dataset) -> Listed:
    count = int(header.get("NumberOfStudyRelatedInstances") or 0)
    return Listed(str(header.StudyInstanceUID), str(header.get("AccessionNumber") or ""), count)
