"""A ninth agent, which writes to the ledger."""

import re

import curbside
from curbside.cases.demo import demo_case
from curbside.decision import Remark
from curbside.graph import State
from curbside.tools import Toolkit


def pharmacist(state: State, tools: Toolkit) -> list[Remark]:
    drugs = re.findall(r"warfarin|apixaban|rivaroxaban", state.notes.history.lower())
    return [Remark(agent="pharmacist", text=f"review {drug} before any biopsy", urgency="review") for drug in drugs]


graph = curbside.build_graph(extra_agents={"pharmacist": pharmacist})
case = demo_case().model_copy(update={"history": "Cough for three weeks. Takes warfarin."})
print(graph.invoke({"case": case})["result"]["impression"]["summary"])
