"""What a question asks. `splitting` takes the notes out of it, and `queries.to_query` makes it ready for the agents."""
