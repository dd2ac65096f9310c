"""Seeded changes to a case that should not change its answer. Each is a plain function and a LangChain tool."""

from langchain_core.tools import BaseTool, StructuredTool

from curbside.tools.perturbations.distractors import distractor_reports
from curbside.tools.perturbations.modality import choose_donor, shift_modality, synthetic_note
from curbside.tools.perturbations.wording import STYLES, reorder_options, restyle_question

__all__ = [
    "STYLES",
    "choose_donor",
    "distractor_reports",
    "perturbation_tools",
    "reorder_options",
    "restyle_question",
    "shift_modality",
    "synthetic_note",
]


def perturbation_tools() -> dict[str, BaseTool]:
    functions = (restyle_question, reorder_options, distractor_reports, synthetic_note, choose_donor, shift_modality)
    return {function.__name__: StructuredTool.from_function(function) for function in functions}
