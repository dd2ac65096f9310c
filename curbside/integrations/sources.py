"""The DICOM headers behind a case's images. They identify the patient, so they are read again only for an export."""

from pydicom import Dataset

from curbside.cases import Case, Result
from curbside.cases.dicom import from_dataset
from curbside.cases.images import decoding, dicom_files
from curbside.cases.windows import viewings


def sources_of(case: Case) -> dict[str, Dataset]:
    """Each header, less its pixels, by the id of each picture that was made from it."""
    ways = viewings(case.window, case.region, [question.text or question.id for question in case.questions])
    found: dict[str, Dataset] = {}
    for number, image in enumerate(case.images, 1):
        with decoding(f"Image {number}"):
            for data in dicom_files(image):
                found |= {from_dataset(data, way).info.id: data for way in ways}
                data.pop("PixelData", None)
    return found


def headers_of(case: Case, result: Result) -> list[Dataset | None]:
    """One for each of today's images. An image that is not DICOM has none."""
    sources = sources_of(case)
    return [sources.get(image.original or image.id) for image in result.images]


def study_uids(case: Case, result: Result) -> list[str]:
    """To join a result on."""
    uids = [header.get("StudyInstanceUID") for header in headers_of(case, result) if header]
    return list(dict.fromkeys(str(uid) for uid in uids if uid))
