"""Replay one agent of the last trace with an edited prompt. Give a reasoner: python replay_node.py openai:MODEL@URL"""

import sys

import curbside

PROMPT = "You are a cautious consultant. Fill in the form from the evidence, and say what you cannot know."

settings = curbside.load_config().changed(reasoner=sys.argv[1])
before, after = curbside.replay("last", "reasoning", PROMPT, settings)
print("Before:", before["decision"]["impression"]["summary"])
print("After:", after["decision"]["impression"]["summary"])
