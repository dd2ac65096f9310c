import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curbside.decision import guard

pairs = st.lists(st.tuples(st.floats(0.001, 0.999), st.floats(-50, 50)), min_size=2, max_size=8)


def log_odds(p):
    return math.log(p / (1 - p))


@given(pairs, st.floats(0, 3))
def test_no_pair_moves_more_than_the_cap(entries, cap):
    read = {str(n): p / sum(p for p, _ in entries) for n, (p, _) in enumerate(entries)}
    after = guard.apply(read, {str(n): shift for n, (_, shift) in enumerate(entries)}, False, cap)
    assert sum(after.values()) == pytest.approx(1)
    for a, b in itertools.combinations(read, 2):
        assert abs(math.log(after[a] / after[b]) - math.log(read[a] / read[b])) <= cap + 1e-6


@given(pairs)
def test_each_option_of_a_multi_answer_question_has_its_own_cap(entries):
    read = {str(n): p for n, (p, _) in enumerate(entries)}
    after = guard.apply(read, {str(n): shift for n, (_, shift) in enumerate(entries)}, True, 0.5)
    for n, (p, shift) in enumerate(entries):
        assert log_odds(after[str(n)]) - log_odds(p) == pytest.approx(max(-0.5, min(0.5, shift)), abs=1e-6)
