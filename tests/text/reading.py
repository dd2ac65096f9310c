"""The shipped reader, as a consult uses it."""

from functools import partial

from curbside.models import encoders
from curbside.specialties import Catalog
from curbside.text.parsing import parse
from curbside.text.reader import SHIPPED, TextReader, read_card
from curbside.text.signs import signs_in

SKIN, CHEST = Catalog().get("dermatology"), Catalog().get("radiology")
CARD = read_card(SHIPPED)
READER = TextReader(CARD, partial(encoders.classify, CARD.base, SHIPPED), partial(encoders.embed, CARD.base, "cpu"))


def read(specialty, text, reader=READER):
    return signs_in(text, parse(text, specialty, reader).segments, specialty)
