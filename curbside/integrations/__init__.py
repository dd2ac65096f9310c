"""Adapters to a team's own agents, PACS and tracing. Each imports its library only when it is used."""
