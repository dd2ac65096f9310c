"""Specialties as data: forms, questions, vocabulary and weights. schema.py describes the file."""

from curbside.specialties.catalog import Catalog
from curbside.specialties.schema import FindingSpec, FormField, Region, Specialty, Template

__all__ = ["Catalog", "FindingSpec", "FormField", "Region", "Specialty", "Template"]
