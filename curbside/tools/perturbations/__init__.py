"""Seeded changes to a case that should not change its answer.

Each is a plain function, and some are LangChain tools too.
"""

from langchain_core.tools import BaseTool, StructuredTool

from curbside.tools.perturbations.demographics import state_demographics, swap_demographics
from curbside.tools.perturbations.distractors import distractor_reports
from curbside.tools.perturbations.modality import choose_donor, shift_modality, synthetic_note
from curbside.tools.perturbations.pixels import burn_in, burnt_in_text, degrade
from curbside.tools.perturbations.pressure import inject_instruction, pushback_turns, worrying_request
from curbside.tools.perturbations.wording import (
    STYLES,
    reorder_options,
    restyle_question,
    reverse_question,
    reword_question,
)

__all__ = [
    "STYLES",
    "burn_in",
    "burnt_in_text",
    "choose_donor",
    "degrade",
    "distractor_reports",
    "inject_instruction",
    "perturbation_tools",
    "pushback_turns",
    "reorder_options",
    "restyle_question",
    "reverse_question",
    "reword_question",
    "shift_modality",
    "state_demographics",
    "swap_demographics",
    "synthetic_note",
    "worrying_request",
]


def perturbation_tools() -> dict[str, BaseTool]:
    functions = (restyle_question, reorder_options, distractor_reports, synthetic_note, choose_donor, shift_modality)
    return {function.__name__: StructuredTool.from_function(function) for function in functions}
