"""`pacs`."""

from pathlib import Path
from typing import Annotated

import typer

from curbside.cli import shared
from curbside.cli.consulting import DetailsOption, Outputs, ReportOption, SrOption, StudyUidOption, consult_cases
from curbside.errors import InputError, needing_extra

app = typer.Typer(help="Consult on studies in a PACS, over DICOMweb. Nothing is sent to it.", no_args_is_help=True)
Url = Annotated[str, typer.Argument(help="The DICOMweb root, such as http://localhost:8042/dicom-web.")]


@app.command()
def consult(
    url: Url,
    uid: Annotated[str, typer.Argument(help="The study's instance UID.")],
    question: Annotated[list[str] | None, typer.Option(help="A question; may be repeated.")] = None,
    history: Annotated[str, typer.Option(help="The patient's history, or a draft report.")] = "",
    window: Annotated[str | None, typer.Option(help="How a CT is shown, as for `consult`.")] = None,
    report: ReportOption = None,
    sr: SrOption = None,
    details: DetailsOption = False,
    study_uid: StudyUidOption = False,
    allow_remote: shared.RemoteOption = False,
    as_json: shared.JsonOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Give a second opinion on one study."""
    from curbside.cases.files import to_case

    with needing_extra("pacs"):
        from curbside.integrations.pacs import Listed, Pacs

    settings, study = shared.settings(config, allow_remote), Listed(uid.strip())
    record = {"id": study.case_id, "history": history, "questions": question, "window": window}
    case = to_case(record | {"images": [Pacs(url, settings).study(study)]}, "the command line")
    consult_cases([case], settings, Outputs(report, as_json, details, sr, study_uid))


@app.command()
def worklist(
    url: Url,
    folder: Annotated[Path, typer.Option("--out", help="The folder to write. The same one resumes.")],
    query: Annotated[
        list[str] | None, typer.Option(metavar="KEYWORD=VALUE", help="Such as StudyDate=20260105-. May be repeated.")
    ] = None,
    drafts: Annotated[Path | None, typer.Option(help="A table of `report` with `study_uid` or `accession`.")] = None,
    sr: Annotated[bool, typer.Option("--sr", help="Also write a structured report for each study.")] = False,
    study_uid: StudyUidOption = False,
    allow_remote: shared.RemoteOption = False,
    config: shared.ConfigOption = None,
) -> None:
    """Read every study that matches, set each against its draft, and sort them by urgency and discrepancy."""
    from curbside.graph import Consultant
    from curbside.integrations.drafts import read_drafts
    from curbside.integrations.worklist import write_worklist

    with needing_extra("pacs"):
        from curbside.integrations.batch import PacsBatch, find_studies
        from curbside.integrations.pacs import Pacs
    if sr:
        with needing_extra("sr"):
            from curbside.integrations.structured_report import write_report

    filters = {key.strip(): value.strip() for key, _, value in (item.partition("=") for item in query or [])}
    if not (query or drafts) or not all(filters.values()) or len(filters) < len(query or []):
        raise InputError("Say which studies: --drafts FILE, or --query KEYWORD=VALUE with each keyword once, or both.")
    shared.check_writable(folder / "worklist.csv", *([drafts] if drafts else []))
    if any(folder.glob("[!.]*")) and not (folder / "studies").is_dir():
        raise InputError(f"{folder}: holds other files. Give --out a new or empty folder.")
    settings = shared.settings(config, allow_remote)
    pacs = Pacs(url, settings)
    given, notes = read_drafts(drafts) if drafts else ([], [])
    found = find_studies(pacs, filters, given)
    if not (found.studies or found.unmatched or found.doubts):
        raise InputError("No study in the PACS matches. A date is written as YYYYMMDD, and a range as FROM-TO.")
    if drafts and (bare := sum(not (draft and draft.text) for draft in found.studies.values())):
        notes.append(f"Studies that have no draft, and were read without one: {bare}.")
    entries = PacsBatch(pacs, Consultant(settings), folder, write_report if sr else None).run(found)
    shared.out.print(write_worklist(entries, folder, found.notes + notes, study_uid, found.doubts).terminal())
    shared.err.print(f"Worklist: {folder / 'worklist.html'}, and as CSV beside it", markup=False, soft_wrap=True)
    if found.doubts or any(entry.error for entry in entries):
        raise typer.Exit(1)
