"""Models behind a server: `openai:` for any compatible one, and `gemini:`."""
