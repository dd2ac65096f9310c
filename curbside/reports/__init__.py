"""Results for people: the terminal, and self-contained HTML."""

NOTICE = "Curbside is a research tool, not a medical device."
