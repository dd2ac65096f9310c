"""The labels that the shipped chest reader is fitted on."""

from curbside import Case, Question
from curbside.datasets import Dataset
from curbside.fitting.rebuilding.chest import _follow_radiologists


def test_radiologists_outrank_the_mined_labels(tmp_path):
    def film(name, *present):
        findings = ("abnormal", "effusion", "consolidation")
        questions = [Question(id=f, gold=["yes" if f in present else "no"]) for f in findings]
        return Case(id=name, images=[], questions=questions)

    table = tmp_path / "rsna.csv"
    table.write_text("Image Index,class\na.png,Normal\nb.png,Lung Opacity\nc.png,No Lung Opacity / Not Normal\n")
    films = Dataset("films", "train", [], [film("a", "abnormal", "effusion"), film("b"), film("c"), film("d")])
    _follow_radiologists(films, table)
    assert [{question.id: question.gold[0] for question in case.questions} for case in films.cases] == [
        {"consolidation": "no"},
        {"abnormal": "yes", "effusion": "no", "consolidation": "yes"},
        {"abnormal": "yes", "effusion": "no", "consolidation": "no"},
        {"abnormal": "no", "effusion": "no", "consolidation": "no"},
    ]
