"""Reading clinical text. It is parsed once, by `parsing.parse`, into a document that the agents read.

Rules find its segments, its findings and facts, and what is denied. A small trained model reads every segment for
warning signs, whatever the rules made of it. No language model writes here: small ones invent facts and obey notes.
"""
