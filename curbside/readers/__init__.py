"""Readers: everything that can read an image, behind one interface, each with its record."""

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import Record
from curbside.readers.base import Declined, Reader

__all__ = ["Declined", "Picture", "Query", "Read", "Reader", "Record"]
