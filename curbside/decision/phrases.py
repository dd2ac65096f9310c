"""The small turns of phrase that every text of a result shares."""


def listed(names: list[str], joint: str = "and") -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {joint} {names[-1]}"


def with_details(name: str, *details: str) -> str:
    """Those that are not empty follow in brackets."""
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else name


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return capital(text) + ("" if text.endswith((".", "?", '."', '?"', '!"')) else ".")


def sentences(parts: list[str]) -> str:
    return " ".join(sentence(part) for part in parts if part)


def percent(share: float) -> str:
    """No reader has earned a 0% or a 100%."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"


def fine_percent(share: float) -> str:
    """As in 95% or 97.5%."""
    return f"{share:.1%}".replace(".0%", "%")
