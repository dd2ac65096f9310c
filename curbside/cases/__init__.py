"""Cases, evidence and results, and the reading of case files and images."""

from curbside.cases.case import Case, Prior, Question
from curbside.cases.files import read_cases
from curbside.cases.results import Answer, Result

__all__ = ["Answer", "Case", "Prior", "Question", "Result", "read_cases"]
