"""Reading clinical English by rule: sentences and their layout, negation, durations, forms, reports and claims.

Small models invent facts and obey notes, so the guard does not rely on one to read the text.
"""
