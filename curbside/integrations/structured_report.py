"""A result as a DICOM structured report (TID 1500) in its source image's study. It is a file, and is sent nowhere."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, TM

from curbside import __version__
from curbside.cases import Case, Result
from curbside.cases.results import FindingRead, ImageRegion
from curbside.errors import InputError
from curbside.integrations.sources import headers_of, sources_of
from curbside.reports import NOTICE, wording
from curbside.storage import write_atomically

_SCHEME = "99CURBSIDE"
_DEVICE_UID = "2.25.183406745219873364051209817734402561937"
_FINDINGS = {
    "abnormal": Code("263654008", "SCT", "Abnormal"),
    "atelectasis": Code("46621007", "SCT", "Atelectasis"),
    "cancer": Code("372130007", "SCT", "Malignant neoplasm of skin"),
    "cardiomegaly": Code("8186001", "SCT", "Cardiomegaly"),
    "consolidation": Code("95436008", "SCT", "Lung consolidation"),
    "effusion": Code("60046008", "SCT", "Pleural effusion"),
    "oedema": Code("19242006", "SCT", "Pulmonary edema"),
    "pneumothorax": Code("36118008", "SCT", "Pneumothorax"),
}
# No reader can rule a finding out, so nothing is ever "Absent".
_PRESENCE = {
    "likely": codes.SCT.Present,
    "possible": codes.DCM.PresenceUndetermined,
    "cannot tell": codes.DCM.PresenceUndetermined,
    "not seen": Code("260415000", "SCT", "Not detected"),
}
_NEEDED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
# A report must have these, if only empty, and many anonymised images lack them.
_MAY_BE_EMPTY = "PatientID PatientName PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime".split()
# These are copied to the report. Each may be empty there, and may not be malformed.
_PARSERS: dict[str, Callable[[Any], object]] = {
    "PatientSex": hd.PatientSexValues,
    "PatientBirthDate": DA,
    "StudyDate": DA,
    "StudyTime": TM,
    "PatientSize": float,
    "PatientWeight": float,
}
_COMMENT = Code("121106", "DCM", "Comment")


def check_sources(case: Case) -> None:
    """Refuse before the consult, and not after it."""
    headers = sources_of(case).values()
    if len({str(header.get("PatientID")) for header in headers}) > 1:
        raise InputError("--sr needs the images of one patient, and these are of several.")
    if not (sources := list(filter(_has_uids, headers))):
        raise InputError("--sr needs a DICOM image with its UIDs, to put the report in its study.")
    with _reporting_on(case):
        _make_copyable(sources[0])
        _file(_measurements([]), sources[:1])


def write_report(case: Case, result: Result, path: Path) -> None:
    assert result.impression
    images = [header if _has_uids(header) else None for header in headers_of(case, result)]
    sources = list({header.SOPInstanceUID: header for header in images if header}.values())
    if len({(header.StudyInstanceUID, str(header.get("PatientID"))) for header in sources}) != 1:
        raise InputError(f"Case {case.id}: a structured report needs DICOM images of exactly one study and patient.")
    regions = {mark.finding: mark.regions for mark in result.impression.marks}
    with _reporting_on(case):
        malformed = _make_copyable(sources[0])  # the patient and the study are copied from the first
        groups = []
        for row in result.impression.findings:
            groups += _groups(row, regions.get(row.name, []), images)
        content = _measurements(groups)
        items = content.ContentSequence
        items.insert(len(items) - 1, _in_words(result, malformed))  # the conclusion comes before the measurements
        file = _file(content, sources)
    write_atomically(path, file)


def _has_uids(header: Dataset | None) -> bool:
    return header is not None and all(map(header.get, _NEEDED))


@contextmanager
def _reporting_on(case: Case) -> Iterator[None]:
    """The libraries' warnings and errors quote the patient's name."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except (ValueError, TypeError, KeyError) as error:
            cause = type(error).__name__
            raise InputError(f"Case {case.id}: its header is not valid enough for a report ({cause}).") from None


def _make_copyable(header: Dataset) -> list[str]:
    """Gives the keywords whose values were malformed, and are now empty."""
    malformed = []
    for keyword, parse in _PARSERS.items():
        try:
            if value := header.get(keyword):
                parse(value)
        except (ValueError, TypeError):
            malformed.append(keyword)
            del header[keyword]
    for keyword in _MAY_BE_EMPTY:
        header.setdefault(keyword, None)
    # highdicom copies a sequence as its bytes, which would keep the image's character set in a UTF-8 report.
    for element in header.elements():
        with suppress(Exception):  # a malformed attribute raises every kind of error, and few are copied
            if header[element.tag].VR == "SQ":
                for item in header[element.tag].value:
                    item.decode()
    return malformed


def _measurements(groups: list[Any]) -> Any:
    device = hd.sr.DeviceObserverIdentifyingAttributes(uid=_DEVICE_UID, name="Curbside")
    observer = hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device))
    nothing_known = hd.sr.QualitativeEvaluation(_FINDINGS["abnormal"], codes.DCM.PresenceUndetermined)
    report = hd.sr.MeasurementReport(
        observation_context=observer,
        procedure_reported=Code("363679005", "SCT", "Imaging procedure"),
        imaging_measurements=groups or [_group(qualitative_evaluations=[nothing_known])],
        title=codes.DCM.ImagingMeasurementReport,
    )
    return report[0]


def _file(content: Any, sources: list[Dataset]) -> bytes:
    report = hd.sr.ComprehensiveSR(
        evidence=sources,
        content=content,
        series_instance_uid=hd.UID(),
        series_number=9001,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer="Curbside",
        is_complete=False,
        is_final=False,
        is_verified=False,
        software_versions=__version__,
        series_description="Curbside: for research only, unverified",
        specific_character_set="ISO_IR 192",
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(_SCHEME, name="Curbside's own terms")],
    )
    file = io.BytesIO()
    report.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _groups(row: FindingRead, regions: list[ImageRegion], images: list[Dataset | None]) -> list[Any]:
    """A viewer may show a group's finding without its evaluation, so only a likely one is the group's finding."""
    code = _FINDINGS.get(row.id) or Code(row.id[:16], _SCHEME, row.name.capitalize()[:64])
    content: dict[str, Any] = {
        "tracking_identifier": hd.sr.TrackingIdentifier(hd.UID(), row.name),  # one finding, however many regions
        "finding_type": code if row.read == "likely" else None,
        "qualitative_evaluations": [hd.sr.QualitativeEvaluation(code, _PRESENCE[row.read])],
    }
    if row.grade:
        grade = Code(row.grade, _SCHEME, row.grade.capitalize())
        content["qualitative_evaluations"].append(hd.sr.QualitativeEvaluation(Code("grade", _SCHEME, "Grade"), grade))
    if row.probability is not None and row.record:
        percent = Code("%", "UCUM", "Percent")
        content["measurements"] = [
            hd.sr.Measurement(codes.DCM.CertaintyOfFinding, round(100 * row.probability), percent)
        ]
    drawn = [_outline(region, source) for region in regions if (source := images[region.image])]
    return [_group(outline, **content) for outline in drawn] or [_group(**content)]


def _group(outline: Any = None, **content: Any) -> Any:
    content.setdefault("tracking_identifier", hd.sr.TrackingIdentifier(hd.UID(), "none"))
    if outline is None:
        return hd.sr.MeasurementsAndQualitativeEvaluations(**content)
    return hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations(referenced_region=outline, **content)


def _outline(region: ImageRegion, source: Dataset) -> Any:
    left, top, right, bottom = region.box
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]])
    frames = int(source.get("NumberOfFrames") or 1)
    frame = [frames // 2 + 1] if frames > 1 else None
    image = hd.sr.SourceImageForRegion(source.SOPClassUID, source.SOPInstanceUID, frame)
    return hd.sr.ImageRegion(hd.sr.GraphicTypeValues.POLYLINE, corners * [source.Columns, source.Rows], image)


def _in_words(result: Result, malformed: list[str]) -> Any:
    assert result.impression
    lines = [
        (codes.DCM.Conclusion, wording.banner(result.impression)),
        (codes.DCM.Impression, result.impression.summary),
        (_COMMENT, f"For research only, and not verified by a person. {NOTICE}"),
        (Code("urgency", _SCHEME, "Urgency"), wording.URGENCY[result.impression.urgency]),
        (codes.DCM.Recommendation, result.impression.next_step),
    ]
    said = [f"{a.question} {wording.verdict(a)}. {wording.why(a, result)}" for a in wording.answers(result)[0]]
    for quote, image in wording.disagreements(result):
        said.append(f'The note says "{quote}" {image}' if quote else f"The note leaves something out. {image}")
    said += [wording.withheld(result), wording.differential(result), wording.unchecked(result)]
    said += [*result.warnings, *wording.limits(result)]
    said += ["A region shows where the reader looked, and is no outline."] if result.impression.marks else []
    said += [f"Not copied from the image, where they are malformed: {', '.join(malformed)}."] if malformed else []
    lines += [(_COMMENT, " ".join(text.split())) for text in said if text]
    contains = hd.sr.RelationshipTypeValues.CONTAINS
    section = hd.sr.ContainerContentItem(
        Code("C0034375", "UMLS", "Qualitative Evaluations"), relationship_type=contains
    )
    section.ContentSequence = hd.sr.ContentSequence([hd.sr.TextContentItem(*line, contains) for line in lines])
    return section
