"""Consulting on a PACS's studies, one after another. Each result is kept as it is made, so a run resumes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from curbside.cases import Case, Result
from curbside.cases.files import to_case
from curbside.errors import CurbsideError, StopRun
from curbside.graph import Consultant
from curbside.integrations.drafts import Draft
from curbside.integrations.pacs import Listed, Pacs, PacsDown
from curbside.integrations.worklist import Entry
from curbside.reports.html import consult_report
from curbside.reports.progress import progress
from curbside.storage import digest, private_dir, write_atomically

Export = Callable[[Case, Result, Path], None]
# After this many studies in a row for which the PACS did not answer, it is taken to be down.
_PATIENCE = 2


class Saved(BaseModel):
    """`inputs` is a digest of the draft, the study's size and the settings. If any has changed, it is read again."""

    format_version: Literal[1] = 1
    inputs: str
    result: Result


@dataclass(frozen=True)
class Wanted:
    study: Listed
    draft: Draft | None


def find_studies(pacs: Pacs, query: Mapping[str, str], drafts: Sequence[Draft]) -> tuple[list[Wanted], list[Draft]]:
    """Each study with its draft, and the drafts that match none. With no query, the drafts' own studies are sought."""
    found = pacs.search(query) if query else []
    for draft in () if query else drafts:
        key = {"StudyInstanceUID": draft.uid} if draft.uid else {"AccessionNumber": draft.accession}
        if all(key.values()) and not set("*?,\\") & set(draft.uid or draft.accession):
            found += [study for study in pacs.search(key) if _matches(draft, study)]
    studies = {study.uid: study for study in found}.values()
    wanted = [Wanted(study, next((draft for draft in drafts if _matches(draft, study)), None)) for study in studies]
    used = {each.draft for each in wanted}
    return wanted, [draft for draft in drafts if draft not in used]


def _matches(draft: Draft, study: Listed) -> bool:
    return draft.uid == study.uid if draft.uid else bool(draft.accession) and draft.accession == study.accession


def consult_all(
    pacs: Pacs, consultant: Consultant, wanted: Sequence[Wanted], folder: Path, export: Export | None = None
) -> list[Entry]:
    """An entry for every study. One that could not be read says why, and is tried again by the next run."""
    entries, silent, stopped = [], 0, ""
    for each in progress(wanted, len(wanted), "Studies"):
        entry = Entry(each.study.case_id, each.study.uid, each.draft.row if each.draft else None)
        inputs = digest([each.draft and each.draft.text, each.study.instances, consultant.tools.identity()])
        file = private_dir(private_dir(folder) / "studies") / f"{entry.case_id}.json"
        entry.result = _saved(file, inputs) if not export or file.with_suffix(".dcm").exists() else None
        entry.resumed, entry.error = bool(entry.result), "" if entry.result else stopped
        entries.append(entry)
        if entry.result or stopped:
            continue
        try:
            _consult(pacs, consultant, each, entry, file, export)
            silent = 0
        except PacsDown as error:
            entry.error, silent = str(error), silent + 1
            stopped = entry.error if silent >= _PATIENCE else ""
        except StopRun as error:
            entry.error = stopped = str(error)
        except CurbsideError as error:
            entry.error = str(error)
        if entry.result and not entry.error:
            write_atomically(file, Saved(inputs=inputs, result=entry.result).model_dump_json())
    return entries


def _consult(pacs: Pacs, consultant: Consultant, each: Wanted, entry: Entry, file: Path, export: Export | None) -> None:
    record = {"id": entry.case_id, "images": [pacs.study(each.study)], "history": each.draft and each.draft.text}
    case = to_case(record, entry.case_id)
    result = entry.result = consultant.consult(case)
    failures = [answer.reason or "an answer failed" for answer in result.answers if answer.status == "failed"]
    entry.error = next(iter(result.errors + failures), "")
    write_atomically(file.with_suffix(".html"), consult_report([result], consultant.tools.images))
    file.with_suffix(".dcm").unlink(missing_ok=True)  # it would be of an earlier draft
    if export:
        export(case, result, file.with_suffix(".dcm"))


def _saved(file: Path, inputs: str) -> Result | None:
    try:
        saved = Saved.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return saved.result if saved.inputs == inputs else None
