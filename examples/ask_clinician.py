"""Pause to ask the clinician what the history leaves open, and go on with the reply."""

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import curbside
from curbside.cases.demo import demo_case

graph = curbside.build_graph(checkpointer=InMemorySaver(), ask_clinician=True)
thread = {"configurable": {"thread_id": "demo"}}

output = graph.invoke({"case": demo_case()}, thread)
if "__interrupt__" in output:
    print(*output["__interrupt__"][0].value["questions"], sep="\n")
    output = graph.invoke(Command(resume="He has had crushing chest pain since this morning."), thread)
impression = output["result"]["impression"]
print(f"{impression['urgency']}: {impression['summary']}")
