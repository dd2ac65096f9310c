"""Running consults for a command, and writing out their results."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.status import Status

from curbside.cli.shared import check_writable, err, out, print_json
from curbside.errors import InputError, StopRun, describe, needing_extra
from curbside.parallel import in_order

if TYPE_CHECKING:
    from curbside.cases import Case
    from curbside.config import Config
    from curbside.graph import Consultant
    from curbside.graph.state import Referral
    from curbside.reports.worklist import WorklistItem

DetailsOption = Annotated[bool, typer.Option("--details", help="Also print the evidence behind each answer.")]
ReportOption = Annotated[Path | None, typer.Option("--report", help="Also write a self-contained HTML report here.")]
SrOption = Annotated[
    Path | None, typer.Option("--sr", help="Also write a DICOM structured report here, in the image's own study.")
]
StudyUidOption = Annotated[bool, typer.Option("--study-uid", help="Put each study's UID in the output, to join on.")]
# A large image takes gigabytes while it is decoded.
_DECODED_AT_ONCE = 2


@dataclass(frozen=True)
class Outputs:
    report: Path | None = None
    as_json: bool = False
    details: bool = False
    sr: Path | None = None
    study_uid: bool = False
    csv: Path | None = None


def consult_cases(cases: list["Case"], config: "Config", outputs: Outputs, text_only: bool = False) -> None:
    """Every file is checked before any model runs. In a list, a case that is refused costs only its own row."""
    from curbside.graph import Consultant

    for path in filter(None, [outputs.report, outputs.sr, outputs.csv]):
        check_writable(path)
    if outputs.sr and (len(cases) > 1 or text_only):
        raise InputError("--sr goes with one case, whose image is read. `pacs worklist --sr` writes one for each.")
    consultant = Consultant(config)

    def admit(case: "Case") -> "Referral | InputError":
        try:
            return consultant.admit(case, text_only).model_copy(update={"describe": not outputs.csv})
        except InputError as error:
            if len(cases) == 1 and not outputs.csv:
                raise
            return InputError(str(error))  # the error itself would keep its frames' pixels in memory

    # A decoder's warnings quote header values, and one thread that ends its own filter would end the other's too.
    with warnings.catch_warnings(action="ignore"):
        referrals = list(in_order(admit, cases, _DECODED_AT_ONCE))
    if outputs.sr:
        with needing_extra("sr"):
            from curbside.integrations.structured_report import check_sources
        check_sources(cases[0])
    if len(cases) > 1 and config.max_loaded and not text_only:
        from curbside.engine.panel import prefetch_for_consults

        prefetch_for_consults(cases, config)
    consult_all(consultant, referrals, outputs, cases)


def consult_all(
    consultant: "Consultant",
    referrals: Sequence["Referral | InputError"],
    outputs: Outputs,
    cases: Sequence["Case"] = (),
) -> None:
    """A case that was refused has its error in place of a referral."""
    from curbside.reports import NOTICE, terminal, worklist

    entries = _entries(consultant, referrals, outputs, cases)
    if not outputs.as_json:
        if len(entries) > 1:
            out.print(worklist.in_brief(entries), "")
        out.print(NOTICE, style="dim")
    _write(consultant, entries, outputs, cases)
    errors = [error for entry in entries if entry.result for error in entry.result.errors]
    errors += [f"{entry.label} was not read. {entry.error}" for entry in entries if not entry.result]
    for error in dict.fromkeys(errors):
        err.print(terminal.plain(f"Error: {error}"), soft_wrap=True)
    if any(entry.error for entry in entries):
        raise typer.Exit(2 if any(isinstance(referral, InputError) for referral in referrals) else 1)


def _entries(
    consultant: "Consultant", referrals: Sequence["Referral | InputError"], outputs: Outputs, cases: Sequence["Case"]
) -> list["WorklistItem"]:
    """Consult on each case, and show its result as it comes."""
    from curbside.models.batching import batch_size, in_batches
    from curbside.reports.worklist import WorklistItem, columns_of, fault_of, unread

    entries: list[WorklistItem] = []
    stopped: list[StopRun] = []
    with err.status("Loading models") as status:

        def consult(number: int) -> WorklistItem:
            label, referral = f"Case {number + 1} of {len(referrals)}", referrals[number]
            if isinstance(referral, InputError):
                return unread(cases[number], consultant.tools, str(referral))
            if stopped:
                return unread(cases[number], consultant.tools, str(stopped[0]), referral.case_id)
            if not err.is_terminal:
                err.print(f"{label}: consulting")
            try:
                result = consultant.consult(referral, progress=partial(_announce, status, label))
            except Exception as error:
                if len(cases) < 2 and not outputs.csv:
                    raise
                if isinstance(error, StopRun):
                    stopped.append(error)
                return unread(cases[number], consultant.tools, describe(error), referral.case_id)
            columns = columns_of(cases[number]) if cases else {}
            return WorklistItem(result.case_id, result=result, error=fault_of(result), columns=columns)

        with closing(in_batches(consult, range(len(referrals)), batch_size(consultant.config))) as done:
            for number, entry in enumerate(done):
                entries.append(entry)
                status.stop()
                _show(entry, outputs, cases[number] if cases else None)
                status.start()
    return entries


def _show(entry: "WorklistItem", outputs: Outputs, case: "Case | None") -> None:
    if outputs.study_uid and case and entry.result:
        from curbside.integrations.sources import study_uids

        entry.uid = " ".join(study_uids(case, entry.result))
    if outputs.as_json:
        result = entry.result or entry.not_read().model_copy(update={"metadata": case.own_metadata() if case else {}})
        print_json(result.model_dump(mode="json") | ({"study_uid": entry.uid or None} if outputs.study_uid else {}))
    elif entry.result:
        from curbside.reports.terminal import plain, show_result

        out.print(show_result(entry.result, outputs.details), "")
        if outputs.study_uid:
            out.print(plain(f"Study UID: {entry.uid or 'none'}"), soft_wrap=True)


def _write(consultant: "Consultant", entries: list["WorklistItem"], outputs: Outputs, cases: Sequence["Case"]) -> None:
    from curbside.reports import html, worklist
    from curbside.storage import write_atomically

    alone = entries[0].result if len(entries) == 1 else None
    if outputs.csv:
        write_atomically(outputs.csv, worklist.as_csv(entries, outputs.study_uid))
        err.print(f"Worklist: {outputs.csv}", markup=False)
    if outputs.report:
        images, notes = consultant.tools.images, [note for case in cases for note in case.unread]
        page = html.consult_report([alone], images) if alone else worklist.as_report(entries, images, notes)
        write_atomically(outputs.report, page)
        err.print(f"Report: {outputs.report}", markup=False)
    if outputs.sr and alone:
        from curbside.integrations.structured_report import write_report

        write_report(cases[0], alone, outputs.sr)
        err.print(f"Structured report: {outputs.sr}", markup=False)


def _announce(status: Status, label: str, agent: str) -> None:
    status.update(f"{label}: {agent.replace('_', ' ')} done")
