"""The DICOM header as a reader of what kind of image this is."""

from collections.abc import Sequence

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import ImageInfo
from curbside.readers.base import Reader
from curbside.specialties import Specialty

_MODALITIES = {"CR": "X-ray", "DX": "X-ray", "MG": "X-ray", "CT": "CT", "MR": "MRI", "US": "ultrasound"}
_VIEWS = {"AP": "frontal", "PA": "frontal", "LL": "lateral", "RL": "lateral", "LAT": "lateral", "LATERAL": "lateral"}


class HeaderReader(Reader):
    name = "the DICOM header"
    findings = ("modality", "view", "projection")

    def supports(self, query: Query, specialty: Specialty) -> bool:
        return query.template in self.findings and bool(query.options)

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        reads = {}
        for query in queries:
            if said := query.option(_says(picture.info, query.template) or ""):
                probabilities = {option: float(option == said) for option in query.real_options}
                reads[query.id] = Read(probabilities=probabilities, source=self.name)
        return reads


def _says(info: ImageInfo, question: str | None) -> str | None:
    if question == "modality":
        return _MODALITIES.get(info.modality or "")
    return _VIEWS.get(info.view or "") if question == "view" else info.view
