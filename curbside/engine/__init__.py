"""Running many cases through many arms, into a folder that can be resumed."""
