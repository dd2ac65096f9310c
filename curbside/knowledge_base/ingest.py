"""Adding files to the library, and taking them out."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from curbside.cases.study import files_under
from curbside.errors import InputError, describe
from curbside.knowledge_base import documents, records
from curbside.knowledge_base.chunking import chunks
from curbside.knowledge_base.library import Library
from curbside.knowledge_base.passages import Passage

READERS: dict[str, Callable[[Path], documents.Parts]] = {
    **dict.fromkeys([".md", ".markdown"], documents.markdown),
    **dict.fromkeys([".html", ".htm"], documents.html),
    **dict.fromkeys([".csv", ".tsv"], records.table),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], records.json_lines),
    ".txt": documents.plain_text,
    ".pdf": documents.pdf,
    ".docx": documents.docx,
    ".parquet": records.parquet,
    ".xml": records.xml,
}
# The version of the reader of a kind of file. Raising it makes `add` read an unchanged file again.
_READINGS = dict.fromkeys([".docx", ".html", ".htm", ".csv", ".tsv", ".md", ".markdown"], "2:")
_NOT_LITERATURE = {"license", "licence", "copying"}


@dataclass
class Added:
    """Counts of files, and of the passages put in. `problems` names each file or page that was not read.

    `unread` names the parts that were left out of the files that were.
    """

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    passages: int = 0
    problems: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def files_in(paths: Iterable[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: does not exist. Check the path.")
        inside = [file for file in files_under(path) if file.is_file() and file.stem.casefold() not in _NOT_LITERATURE]
        files += sorted(inside) if path.is_dir() else [path]
    return list(dict.fromkeys(file.resolve() for file in files))


def add_file(library: Library, file: Path, collection: str, licence: str, tally: Added) -> None:
    """A file that cannot be read is named, and keeps the passages that it had."""
    try:
        if file.suffix.lower() not in READERS:
            raise ValueError("its kind is not one that can be added")
        with file.open("rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
        content = _READINGS.get(file.suffix.lower(), "") + checksum + licence
        before = library.content(str(file), collection)
        if content == before or (before and not licence and before.startswith(content)):
            tally.unchanged += 1
            return
        parts = list(READERS[file.suffix.lower()](file))
        sections = [part for part in parts if isinstance(part, Passage)]
        passages = [
            passage.model_copy(update={"collection": collection, "licence": passage.licence or licence})
            for section in sections
            for passage in chunks(section)
        ]
        blank = [str(section.page) for section in sections if section.page and not section.text.strip()]
        if not passages:
            raise ValueError("it holds no text" + ("; if it is a scan, run OCR on it first" if blank else ""))
    except Exception as error:  # parsers raise every kind of error on damaged files
        cause = str(error) if isinstance(error, ValueError) else describe(error)
        tally.problems.append(f"{file}: not added: {cause.removeprefix(str(file)).lstrip(':, ')}")
        return
    if blank:
        tally.problems.append(f"{file}: no text on page {', '.join(blank)}, which may be a scan")
    if unread := [part for part in parts if isinstance(part, str)]:
        tally.unread.append(f"{file}: added without {'; '.join(unread)}")
    library.replace(str(file), collection, content, list({passage.id: passage for passage in passages}.values()))
    tally.added += not before
    tally.replaced += bool(before)
    tally.passages += len(passages)


def remove_files(library: Library, names: Sequence[str], collection: str | None) -> int:
    """Remove files by path, by folder, or by a name that only one has; with no names, a whole collection."""
    stored = [(Path(d["path"]), d["collection"]) for d in library.documents() if collection in (None, d["collection"])]
    chosen = set() if names else set(stored)
    for name in names:
        found = [entry for entry in stored if entry[0].is_relative_to(Path(name).resolve())]
        by_name = [entry for entry in stored if entry[0].name == name]
        if not found and len({path for path, _ in by_name}) != 1:
            cause = "is the name of several files; give its path" if by_name else "is not in the knowledge base"
            raise InputError(f"{name}: {cause}. `curbside kb list` shows what is.")
        chosen.update(found or by_name)
    for path, owner in chosen:
        library.replace(str(path), owner, None)
    return len(chosen)
