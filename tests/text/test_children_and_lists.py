import pytest

from curbside.specialties import Catalog
from curbside.text.claims import findings_in
from curbside.text.durations import speaks_of_a_child
from curbside.text.normality import blanket_in
from curbside.text.parsing import statement


@pytest.mark.parametrize(
    ("text", "child"),
    [
        ("2-year-old boy, cough.", True),
        ("Toddler, 18 mo, fever.", True),
        ("A 6 month old with a wheeze.", True),
        ("34F, had a baby last week.", False),
        ("Cough for 3 years.", False),
    ],
)
def test_a_child_in_the_history(text, child):
    assert speaks_of_a_child(text, 12) is child


@pytest.mark.parametrize(
    ("text", "enlarged"),
    [("No pneumothorax, heart normal, small right effusion.", False), ("No effusion, not a normal heart size.", True)],
)
def test_a_denial_stops_at_the_comma_before_a_normal_heart(text, enlarged):
    assert findings_in(statement(text, Catalog([]).get("radiology")))["cardiomegaly"].holds is enlarged
    assert blanket_in(text, Catalog([]).get("radiology")).normal is not enlarged
