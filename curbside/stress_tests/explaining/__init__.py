"""From a flip to the least text that causes it, and to the kind of weakness that this shows."""
