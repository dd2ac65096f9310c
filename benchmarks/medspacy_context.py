"""medspaCy's ConText on the notes of wordings.py, as a baseline. It is given Curbside's own patterns for the findings.

It pins an old spaCy, so run it in an environment of its own:

    pip install medspacy && python benchmarks/medspacy_context.py
"""

import json
import re
import tomllib
from pathlib import Path

import medspacy
from loguru import logger

HERE = Path(__file__).parent
NAMES = {"pleural effusion": "effusion", "nodule or mass": "nodules"} | {
    name: name for name in ("pneumothorax", "cardiomegaly", "oedema", "consolidation", "atelectasis")
}


def pattern(words: str | list[str]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words if isinstance(words, str) else '|'.join(words)})\b", re.I)


def main() -> None:
    logger.remove()
    vocabulary = HERE.parent / "curbside" / "specialties" / "data" / "radiology" / "vocabulary.toml"
    findings = tomllib.loads(vocabulary.read_text(encoding="utf-8"))["findings"]
    nlp = medspacy.load(medspacy_enable=["medspacy_pyrush"])
    context, right, given, meant = nlp.add_pipe("medspacy_context"), 0, 0, 0
    for line in (HERE / "wordings" / "notes.jsonl").read_text(encoding="utf-8").splitlines():
        note, claims = json.loads(line), {}
        for name, finding in NAMES.items():
            for table in (table for table in ("denials", "words") if table in findings[name]):
                for match in pattern(findings[name][table]).finditer(note["text"]):
                    document = nlp(note["text"])
                    document.ents = [document.char_span(*match.span(), finding, alignment_mode="expand")]
                    said = context(document).ents[0]._
                    if not (said.is_family or said.is_historical or said.is_hypothetical):
                        denied = said.is_negated or table == "denials"
                        claims[finding] = "no" if denied else "hedged" if said.is_uncertain else "yes"
        right += len(claims.items() & note["claims"].items())
        given, meant = given + len(claims), meant + len(note["claims"])
    print(f"Precision {right / given:.1%}, recall {right / meant:.1%}")


if __name__ == "__main__":
    main()
