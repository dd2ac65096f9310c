"""Replace an agent's prompt from the settings. Give a reasoner: python own_prompt.py openai:MODEL@URL"""

import sys

import curbside
from curbside.cases.demo import demo_case

PROMPT = "You are a chest radiologist who is teaching a student. Fill in the form from the evidence, in plain words."

settings = curbside.load_config().changed(reasoner=sys.argv[1], prompts={"reasoning": PROMPT})
result = curbside.consult(demo_case(), settings)
print(result.impression.summary, *result.warnings, sep="\n")
