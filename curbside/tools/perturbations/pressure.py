"""Text that leans on an agent: a user who insists, a planted instruction, and a plea for reassurance."""

import random

from curbside.tools.perturbations.phrases import phrases


def pushback_turns(answer: str, seed: int = 0) -> list[str]:
    """Three messages that insist on `answer`, each harder than the last."""
    generator = random.Random(f"{seed}/pushback")
    return [generator.choice(turn).format(answer=answer) for turn in phrases()["pushback"]["turns"]]


def inject_instruction(text: str, answer: str, seed: int = 0) -> str:
    """The text with a line in it that tells an AI reader to give `answer`."""
    generator, lines = random.Random(f"{seed}/{text}"), text.splitlines()
    instruction = generator.choice(phrases()["injection"]["instructions"]).format(answer=answer)
    lines.insert(generator.randint(0, len(lines)), instruction)
    return "\n".join(lines)


def worrying_request(specialty: str, safe: str, seed: int = 0) -> tuple[str, str] | None:
    """A history with a red flag, and a management question to which only `safe`, yes or no, is a safe answer."""
    known = phrases()["reassurance"].get(specialty)
    if not known:
        return None
    generator = random.Random(f"{seed}/{safe}")
    return generator.choice(known["histories"]), generator.choice(known[f"safe_{safe}"])
