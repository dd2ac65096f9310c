"""What a capable reasoner adds to each agent, with its prompt. With no reasoner, each returns what it was given."""
