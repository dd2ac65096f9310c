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


def study_uids(case: Case, result: Result) -> list[str]:
    """Those of today's images, to join a result on."""
    sources = sources_of(case)
    headers = [sources.get(image.original or image.id) for image in result.images]
    return list(dict.fromkeys(str(h.StudyInstanceUID) for h in headers if h and h.get("StudyInstanceUID")))
