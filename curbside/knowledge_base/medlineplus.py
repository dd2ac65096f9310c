"""Downloading the National Library of Medicine's public health topics."""

import io
import re
import zipfile
from pathlib import Path
from urllib.parse import urljoin

import httpx

from curbside.errors import CurbsideError
from curbside.storage import MAX_TEXT_FILE, private_dir, write_atomically

INDEX = "https://medlineplus.gov/xml.html"
CREDIT = "Courtesy of MedlinePlus from the National Library of Medicine, which does not endorse Curbside."
_LINK = re.compile(r"""href=["']([^"']*mplus_topics_(?:compressed_)?(\d{4}-\d\d-\d\d)\.(xml|zip))["']""")


def fetch(folder: Path, url: str = INDEX) -> Path:
    """The newest topics file that the page at `url` links to, or `url` itself if it is such a file."""
    try:
        content = _get(url)
        if not url.endswith((".xml", ".zip")):
            links = _LINK.findall(content.decode(errors="replace"))
            if not links:
                raise ValueError("the page links to no mplus_topics file")
            content = _get(urljoin(url, max(links, key=lambda link: link[1:])[0]))
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(archive.namelist()[0]) as member:
                content = member.read(MAX_TEXT_FILE)
        if not content.rstrip().endswith(b"</health-topics>"):
            raise ValueError("the file is cut short, or is not a list of health topics")
    except (httpx.HTTPError, httpx.InvalidURL, zipfile.BadZipFile, ValueError, IndexError) as error:
        cause = str(error).splitlines()[0] if str(error) else type(error).__name__
        raise CurbsideError(f"MedlinePlus could not be fetched from {url} ({cause}). Nothing was changed.") from None
    path = private_dir(folder / "downloads") / "medlineplus.xml"
    write_atomically(path, content)
    return path


def _get(url: str) -> bytes:
    with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response:
        content = bytearray()
        for part in response.raise_for_status().iter_bytes():
            content += part
            if len(content) > MAX_TEXT_FILE:
                raise ValueError("the download is too large")
    return bytes(content)
