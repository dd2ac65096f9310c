"""Print each node's name as it ends."""

import curbside
from curbside.cases.demo import demo_case

for step in curbside.build_graph().stream({"case": demo_case()}, stream_mode="updates"):
    for node, update in step.items():
        print(f"{node} wrote {', '.join(update)}")
print(update["result"]["impression"]["summary"])
