"""The three requests of DICOMweb that Curbside makes: a search, metadata, and a file.

dicomweb-client is not used, since it keeps back a reply's warnings, its status once retries run out, and a file's own
bytes. The libraries' messages hold UIDs and header values, so none is passed on.
"""

import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import requests
from pydicom import Dataset
from requests.adapters import HTTPAdapter
from requests_toolbelt import MultipartDecoder
from urllib3 import Retry

from curbside.config import Config
from curbside.errors import CurbsideError, StopRun
from curbside.integrations.session import ServerSession

_PAGE = 200
_BUSY = (408, 429, 502, 503, 504)
_LONGEST_WAIT = 60
_JSON = "application/dicom+json, application/json"
_SIGN_IN = "Set CURBSIDE_PACS_TOKEN, or CURBSIDE_PACS_USER and CURBSIDE_PACS_PASSWORD."


class PacsDown(StopRun):
    """The PACS does not answer, stays busy, or does not let us in."""


class PacsRefusal(CurbsideError):
    """The PACS turned down one request, and may serve another."""


class DicomWeb:
    def __init__(self, url: str, config: Config) -> None:
        usage = f"Give the PACS as its DICOMweb root, such as http://localhost:8042/dicom-web. {_SIGN_IN}"
        self._session = ServerSession(url, config.allow_remote, "A search of the PACS", usage)
        self._root, self._timeout = url.rstrip("/"), config.remote.timeout
        self.name = f"The PACS at {self._session.host}"
        if token := os.environ.get("CURBSIDE_PACS_TOKEN", "").strip():
            self._session.headers["Authorization"] = f"Bearer {token}"
        elif user := os.environ.get("CURBSIDE_PACS_USER"):
            self._session.auth = (user, os.environ.get("CURBSIDE_PACS_PASSWORD", ""))
        retry = Retry(
            total=config.remote.retries,
            connect=0,
            read=False,
            other=0,
            status_forcelist=_BUSY,
            backoff_factor=0.5,
            retry_after_max=_LONGEST_WAIT,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))

    def search(self, path: str, key: str, query: Mapping[str, str]) -> tuple[list[Dataset], list[str]]:
        """Every match, told apart by the UID that `key` names, and any reasons to think that some are missing."""
        found: dict[str, Dataset] = {}
        doubts, offset, last_warning = [], 0, ""
        while True:
            reply = self._get(path, _JSON, {**query, "limit": _PAGE, "offset": offset})
            rows = self._datasets(reply)
            page = {str(row.get(key)): row for row in rows if row.get(key)}
            if not all(row.get(key) for row in rows):
                doubts.append(f"{self.name} listed a match with no UID, which cannot be fetched.")
            # A server that ignores the offset looks the same whether or not it has more, but none stops at one match.
            if page.keys() & found.keys() and len(found | page) > 1:
                doubts.append(f"{self.name} gave the same matches again when it was asked for the next ones.")
            if page.keys() <= found.keys():
                break
            # A warning that there is more is met by the next page, so only the last page's still stands.
            found, offset, last_warning = found | page, offset + len(rows), reply.headers.get("Warning", "")
        for warning in filter(None, [last_warning, reply.headers.get("Warning")]):
            doubts.append(f"{self.name} warned: {_without_values(warning, query)}")
        return list(found.values()), list(dict.fromkeys(doubts))

    def metadata(self, path: str) -> list[Dataset]:
        return self._datasets(self._get(f"{path}/metadata", _JSON))

    def file(self, path: str, transfer_syntax: str) -> bytes:
        reply = self._get(path, f'multipart/related; type="application/dicom"; transfer-syntax={transfer_syntax}')
        if "boundary=" not in reply.headers.get("content-type", "").lower():  # some servers send it bare
            return reply.content
        try:
            (part,) = MultipartDecoder.from_response(reply).parts
        except Exception as error:  # a malformed reply raises every kind of error
            raise self._unusable(error) from None
        return part.content

    def _get(self, path: str, accept: str, query: Mapping[str, Any] | None = None) -> requests.Response:
        try:
            reply = self._session.get(
                f"{self._root}/{path}", params=query, headers={"Accept": accept}, timeout=self._timeout
            )
        except requests.TooManyRedirects:
            raise PacsDown(f"{self.name} redirects, which is not followed. Give its final URL.") from None
        except (requests.RequestException, ValueError) as error:
            raise PacsDown(f"{self.name} did not answer ({type(error).__name__}).") from None
        if reply.status_code < 300:
            return reply
        message = f"{self.name} answered {reply.status_code}."
        if reply.status_code in (401, 403):
            raise PacsDown(f"{message} {_SIGN_IN}")
        if reply.status_code in _BUSY:
            raise PacsDown(f"{message} It is busy or down, so try again later.")
        if reply.status_code == 404:
            message += " It has no such study, or the URL is not its DICOMweb root."
        elif reply.status_code == 400 and path == "studies":
            message += " Check that it can search by each keyword, and write a date as YYYYMMDD."
            message += f" It said: {_without_values(reply.text, query or {})}" if reply.text else ""
        raise PacsRefusal(message)

    def _datasets(self, reply: requests.Response) -> list[Dataset]:
        reply.encoding = "utf-8"
        try:
            rows = reply.json() if reply.content else []
            return [_dataset(row) for row in ([rows] if isinstance(rows, dict) else rows)]
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise self._unusable(error) from None

    def _unusable(self, error: Exception) -> CurbsideError:
        return CurbsideError(f"{self.name} gave no usable reply ({type(error).__name__}).")


def _dataset(row: dict[str, Any]) -> Dataset:
    """A malformed attribute costs only itself. Bulk values are of no use here."""
    dataset = Dataset()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they quote header values
        for tag, value in row.items():
            with suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError):
                dataset.update(Dataset.from_json({tag: value}, bulk_data_uri_handler=lambda *_: None))
    return dataset


def _without_values(text: str, query: Mapping[str, Any]) -> str:
    """A server's words may echo the query, and a worklist holds no identifier."""
    for keyword, value in query.items():
        if keyword not in ("limit", "offset", "includefield"):
            text = text.replace(value, "…")
    return " ".join(text.split())[:300]
