"""The probing paper: its method and its analyses."""
